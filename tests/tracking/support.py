"""Reading an export back through MLflow's own client."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from gridsearch.analysis.leaderboard import AXES
from gridsearch.metrics import METRICS
from gridsearch.outputs import tracking


class Tracked:
    def __init__(self, out, uri=None, name="trial"):
        self.client, self.id = tracking.client_for(out, uri, name)

    def search(self, where):
        return self.client.search_runs([self.id], where, max_results=50_000)

    def runs(self):
        return self.search("tags.kind = 'run' and tags.superseded IS NULL")

    def superseded(self):
        return self.search("tags.kind = 'run' and tags.superseded = 'true'")

    def summary(self):
        (only,) = self.search("tags.kind = 'summary' and tags.superseded IS NULL")
        return only

    def text(self, run_id, name):
        with TemporaryDirectory() as folder:
            return Path(self.client.download_artifacts(run_id, name, folder)).read_text(encoding="utf-8")

    def table(self, run_id, name):
        return pd.read_csv(io.StringIO(self.text(run_id, name)))

    def assert_shows(self, results):
        """The runs that stand are the leaderboard's, once each, and whole."""
        board, runs = results.leaderboard().set_index("run"), self.runs()
        assert sorted(run.data.tags["run"] for run in runs) == sorted(board.index)
        for run in runs:
            row = board.loc[run.data.tags["run"]]
            assert run.info.status == "FINISHED"
            assert {axis: run.data.params[axis] for axis in AXES} == {axis: str(row[axis]) for axis in AXES}
            figures = [*METRICS, "n_genes", "selection_seconds", "classification_seconds"]
            assert {k: v for k, v in run.data.metrics.items() if k in figures} == row[figures].dropna().to_dict()
            assert run.data.tags["genes"].count(",") == row["n_genes"] + 1
        assert len(self.search("attributes.status != 'FINISHED'")) == 0

    def assert_has_genes(self, results, run):
        lists = self.table(run.data.tags["genes_run"], "genes_by_fold.csv").set_index("rank")
        truth = results.genes(run.data.tags["run"])
        for (repeat, fold), own in truth.groupby(["repeat", "fold"]):
            column = lists.get("every fold", lists.get(f"repeat {repeat} fold {fold}"))
            assert column.dropna().tolist() == own["gene"].tolist()
        counts, tagged = truth["gene"].value_counts(), run.data.tags["genes"].strip(",").split(",")
        assert counts[tagged].tolist() == counts.head(len(tagged)).tolist()
        shares = self.table(run.data.tags["genes_run"], "genes.csv").set_index("gene")["frequency"]
        assert (shares - counts / truth.groupby(["repeat", "fold"]).ngroups).abs().max(skipna=False) < 1e-6


def write_experiment(folder, table, extra="", dataset="data"):
    table.to_csv(folder / "data.csv")
    (folder / "trial.toml").write_text(
        f'gene_counts = [3, 10]\n[datasets."{dataset}"]\nexpression = "data.csv"\n[selectors]\nsnr = {{}}\n'
        "[classifiers]\nlinear_svm = { C = [0.01, 1] }\nknn = { k = [1, 3] }\n"
        f"[validation]\nkfold = {{ folds = 5 }}\n{extra}",
        encoding="utf-8",
    )
    return folder / "trial.toml"
