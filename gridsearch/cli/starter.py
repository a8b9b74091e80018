"""The experiment file that ``gridsearch init`` writes."""

import glob
import json
import os
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from gridsearch.core.errors import InputError, listing
from gridsearch.data import column_names
from gridsearch.data.audit import non_gene_columns
from gridsearch.data.audit.checks import value_scale
from gridsearch.data.dataset import Dataset
from gridsearch.data.loading import folders, labels
from gridsearch.data.loading.assembly import assemble
from gridsearch.data.loading.pipeline import load
from gridsearch.data.source import DataSource, Pattern
from gridsearch.data.table import Table

_TELLING = ".*(diagnos|disease|tissue|sample type|subtype|histolog|phenotype|condition|status|outcome|respon|cancer).*"
_PLAIN = "sample type|tissue( type)?|diagnosis|disease state"
_INCIDENTAL = f"{column_names.BATCH}|{column_names.PATIENT}|.*(sex|gender|race|age|split|fold|date|replicate|unit)"
_PATTERNS = (
    r"^[A-Za-z]+",
    r"([A-Za-z]+)[^A-Za-z]*$",
    r"^(.*?)[\s_.,-]*(?:[Rr]ep(?:licate)?)?[\s_.-]*\d+$",
    r"^[^\s_.-]+",
    r"^[^\s_.-]+[\s_.-]+([A-Za-z]+)",
)
_TCGA_SAMPLE_TYPE = labels.TCGA_PATIENT + r"[-.](\d\d)"

_TEMPLATE = """\
name = {name}
metric = "balanced_accuracy"
gene_counts = {gene_counts}

[datasets.{key}]  # {about}
{entry}

[selectors]
snr = {{}}
chi2_mrmr = {{}}

[classifiers]  # a list means: try each value
linear_svm = {{ C = [0.01, 0.1, 1, 10] }}
knn = {{ k = {neighbours} }}

[validation]
kfold = {{ folds = {folds}, repeats = 5 }}
"""


def starter_experiment(
    data: Path | None, folder: Path, samples: Path | None = None, label: str | None = None, **reading: Any
) -> str:
    """The text of an experiment file in ``folder`` that runs as written: on ``data``, or else on a bundled set.

    ``reading`` holds further keys of a dataset entry, such as ``orientation``.
    """
    if data is None:
        if samples is not None or label is not None or reading:
            raise InputError("These options describe a data file. Give one.")
        dataset = load(DataSource(), folder, "alon")
        lines = ['# A bundled set. For your own data: expression = "my_data.csv" and label = "diagnosis".']
        return _text("alon", dataset, lines)
    paths = {"expression": data, "samples": samples or _beside(data), "annotations": reading.pop("annotations", None)}
    files = {key: path.absolute() for key, path in paths.items() if path is not None}
    table = assemble(DataSource.parse(files | reading | {"label": label}), folder, None)
    if len(table.samples) == 1:
        raise InputError(f"{data.name} holds one sample. Give the folder with the files of all samples.")
    non_gene_columns.move_to_sheet(table, non_gene_columns.whole_among_fractions(table.X))  # such as a label of 0 and 1
    choices = _choices(table)
    rule = label or table.defaults.get("label") or labels.default_label(table) or next(iter(choices), None)
    if rule is None:
        raise InputError(
            f"{data.name} holds nothing that looks like classes, in a column or in its sample names "
            f"({listing(table.samples, 3)}). Name their column with --label, or give "
            "a sheet of sample ids and labels with --samples."
        )
    y = labels.values_of(table, rule, "label")
    sizes = Counter(y[y != ""].tolist())
    fewest = 3 if sum(size >= 3 for size in sizes.values()) >= 2 else 2
    rare = sorted(name for name, size in sizes.items() if size < fewest) if len(sizes) <= max(10, len(y) / 2) else []
    lines = [f"{key} = {_toml(_written(path, folder))}" for key, path in files.items()]
    if "values" in table.defaults and "values" not in reading:
        lines.append(f"values = {_toml(table.defaults['values'])}  # of the columns that each sample has")
    lines += [f"{key} = {_toml(value)}" for key, value in reading.items()]
    lines.append(f"label = {_toml(rule)}  # {_comment(labels.sizes(y))}")
    others = [(other, values) for other, values in choices.items() if not np.array_equal(values, y)]
    lines += [f"# label = {_toml(other)}  # {_comment(labels.sizes(values))}" for other, values in others[:8]]
    lines += [f"drop = {_toml(rare)}  # too few samples to learn and test"] if rare else []
    if (group := labels.default_group(table)) is not None:
        lines.append(f"group = {_toml(group)}  # a patient's samples stay on one side of every split")
    elif (group := _pairs(table, y)) is not None:
        lines.append(f"group = {_toml(group)}  # the names suggest pairs; remove this if the number is no patient's")
    else:
        lines.append('# group = "patient"  # set this if a patient has several samples')
    dataset = load(DataSource.parse(files | reading | {"label": rule, "drop": rare, "group": group}), folder)
    lines += [] if dataset.positive is None else [f"positive = {_toml(dataset.positive)}"]
    return _text(re.sub(r"[^A-Za-z0-9-]+", "_", data.name.split(".")[0]).strip("_-")[:60] or "data", dataset, lines)


def _beside(data: Path) -> Path | None:
    """GenePattern keeps the labels of ``x.gct`` in ``x.cls``."""
    labelled = data.with_name(re.sub(r"(?i)\.(gct|res)(\.gz)?$", ".cls", data.name)) if data.name else data
    return labelled if labelled != data and labelled.is_file() else None


def _choices(table: Table) -> dict[str | Pattern, np.ndarray]:
    """The rules that give classes, the likeliest first."""
    columns = labels.candidates(table.sheet)
    names = np.array(list(columns), object)
    by_name = (
        2.0 * column_names.named(names, _INCIDENTAL)
        - column_names.named(names, _TELLING) / 2
        - column_names.named(names, _PLAIN) / 2
    )
    doubts: dict[str | Pattern, float] = dict(zip(names, by_name, strict=True))
    choices: dict[str | Pattern, np.ndarray] = dict(zip(names, columns.values(), strict=True))
    for column in _name_columns(table):
        for pattern in _TCGA_SAMPLE_TYPE, *_PATTERNS:
            with suppress(InputError):
                values = labels.values_of(table, rule := Pattern(pattern=pattern, column=column), "label")
                if 2 <= len(set(values)) <= 10 and "" not in values and _lost(values) < 0.25:
                    choices[rule], doubts[rule] = values, 0.05
                    break
    return dict(sorted(choices.items(), key=lambda choice: doubts[choice[0]] + 2 * _lost(choice[1])))


def _pairs(table: Table, y: np.ndarray) -> Pattern | None:
    """The last number in names like ``Tumor 27`` and ``Normal 27``, where most recur, and never within a class."""
    for column in _name_columns(table):
        with suppress(InputError):
            numbers = labels.values_of(table, rule := Pattern(pattern=r"(\d+)\D*$", column=column), "group")
            given = [(number, name) for number, name in zip(numbers, y, strict=True) if number and name]
            if len(set(given)) == len(given) and 5 <= len(dict(given)) <= 0.75 * len(given):
                return rule
    return None


def _name_columns(table: Table) -> list[str | None]:
    """Where samples have names; None stands for their ids."""
    return [*([None] if table.has_ids else []), *(name for name in ("title", "source_name") if name in table.sheet)]


def _lost(values: np.ndarray) -> float:
    """The share of samples that have no class, or one too small to use."""
    return sum(size for name, size in Counter(values.tolist()).items() if size < 3 or not name) / len(values)


def _text(name: str, dataset: Dataset, lines: list[str]) -> str:
    n_samples, n_genes = dataset.X.shape
    # Every training set must keep each class, and enough samples for the largest k.
    smallest = min(len(set(dataset.group_codes[dataset.codes == code])) for code in range(len(dataset.classes)))
    return _TEMPLATE.format(
        name=_toml(name),
        key=name,
        about=f"{n_samples:,} samples × {n_genes:,} genes",
        gene_counts=[count for count in (5, 10, 20, 50) if count <= n_genes] or [n_genes],
        entry="\n".join([*lines, _preprocess(dataset)]),
        neighbours=[k for k in (1, 3, 5) if k == 1 or k <= n_samples // 3],
        folds=max(2, min(10 if smallest >= 10 else 5, smallest)),
    )


def _preprocess(dataset: Dataset) -> str:
    scale, lowest = value_scale(dataset), np.fmin.reduce(dataset.X, axis=None)
    if scale == "logged":
        return "preprocess = []  # the values look logged already"
    if scale == "counts" and lowest >= 0 and dataset.X.shape[1] >= 100 and (dataset.X > 0).any(axis=1).all():
        return 'preprocess = ["log_cpm"]  # the values look like read counts'
    if lowest > 0:
        return 'preprocess = ["log2"]  # the values look raw'
    if lowest == 0:
        return 'preprocess = [{ use = "log2", offset = 1 }]  # the values look raw, with zeros'
    if (dataset.X < 0).mean() > 0.42:
        return "preprocess = []  # nearly half of the values are negative, so logs do not fit"
    floor = 20 if (dataset.X > 100).mean() > 0.25 else 1  # below it, intensities are noise
    return f'preprocess = [{{ use = "clip", low = {floor} }}, "log2"]  # the values look raw, with negatives'


def _written(path: Path, folder: Path) -> str | list[str]:
    """A file's path, or for a folder the pattern of the samples' files in it."""
    if not path.is_dir():
        return _relative(path, folder)
    start = glob.escape(_relative(path.resolve(), folder))
    patterns = [f"{start}/{pattern}".removeprefix("./") for pattern in folders.patterns_for(path)]
    return patterns[0] if len(patterns) == 1 else patterns


def _relative(path: Path, folder: Path) -> str:
    """A short way from the folder to the file, unless they are far apart."""
    target = path.parent.resolve() / path.name
    try:
        relative = Path(os.path.relpath(target, folder.resolve())).as_posix()
    except ValueError:  # another drive
        return target.as_posix()
    return target.as_posix() if relative.startswith(("../../../", "~")) else relative


def _toml(value: Any) -> str:
    if isinstance(value, Pattern):
        column = f", column = {_toml(value.column)}" if value.column else ""
        return f"{{ pattern = '{value.pattern}'{column} }}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _comment(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text[:150])
