"""A written report, read back without a browser."""

import base64
import gzip
import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import pandas as pd

from gridsearch.outputs.report import write_report
from tests.support import frame, planted

HOSTILE = ["<script>alert(1)</script>", "it's", "=1+1", "$\\frac{a$", "腫瘍 Ж", '"><img src=x>{{7*7}}']


class Page(HTMLParser):
    def __init__(self, results):
        super().__init__()
        self.path, self.tags, self._texts = write_report(results), [], []
        self.folder = self.path.parent / "figures"
        self.feed(self.path.read_text("utf-8"))
        self.text = " ".join("".join(self._texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.cdata_elem is None:
            self._texts.append(data)

    @property
    def answer(self):
        return self.text[: self.text.index("in detail")]

    @property
    def methods(self):
        return self.text[self.text.index("Written from what ran") :]

    def table(self, name):
        return pd.read_csv(self.folder / f"{name}.csv")

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]

    def figures(self, stem="data"):
        return {file.stem.removeprefix(f"{stem}-") for file in self.folder.glob(f"{stem}-*.svg")}

    def leaderboard(self):
        content = json.loads(gzip.decompress(base64.b64decode(self.values("data-packed")[-1])))
        board = pd.DataFrame({"run": content["runs"], "optimistic": content["optimistic"]})
        for column in content["columns"]:
            values = pd.Series(column["values"], dtype=None if "names" in column else float)
            board[column["title"]] = (
                values.map(column["names"].__getitem__) if "names" in column else values / 10 ** column["digits"]
            )
        return board

    def assert_sound(self):
        """Links lead somewhere, figures parse, and no blank or unrendered value shows."""
        ids = self.values("id")
        assert len(ids) == len(set(ids))
        for link in self.values("href"):
            if link.startswith("#"):
                assert link[1:] in ids
            elif not link.startswith(("data:,", "https://doi.org/")):
                assert (self.path.parent / link).is_file()
        assert all(source.startswith("data:image/svg+xml") for source in self.values("src"))
        words = self.text.split()
        for file in self.folder.glob("*.svg"):
            assert len(pd.read_csv(file.with_suffix(".csv")))
            words += " ".join(svg_texts(file)).split()
        assert not {word.strip(".,;()%") for word in words} & {"nan", "None", "inf", "NaN"}
        assert "For research, not diagnosis" in self.text
        return self


def svg_texts(file):
    return [node.text or "" for node in ElementTree.parse(file).iter("{http://www.w3.org/2000/svg}text")]


def hostile_keys():
    """Every name that a user controls, from the list above."""
    X, y = planted(n_samples=36, n_genes=30, n_classes=3, n_planted=3, shift=3)
    X[:3] = X[[4, 5, 3]] + 0.3 * X[:3]  # three samples that look like another class
    table = frame(X, y).rename(columns={f"g{j}": name for j, name in enumerate(HOSTILE)})
    table = table.rename(index={f"s{i}": f"{name} s" for i, name in enumerate(HOSTILE)})
    table["label"] = [HOSTILE[code] for code in y]
    return {
        "name": "it's & more",
        "gene_counts": [6, 8],
        "datasets": {"../<script>alert(1)</script>": {"expression": table, "are_genes": HOSTILE}},
        "selectors": {HOSTILE[0]: {"use": "f_test"}, HOSTILE[3]: {"use": "snr"}},
        "classifiers": {HOSTILE[2]: {"use": "linear_svm", "C": [0.1, 1]}, HOSTILE[4]: {"use": "knn"}},
        "validation": {HOSTILE[5]: {"use": "kfold", "folds": 3}},
    }
