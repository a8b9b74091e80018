"""The experiment file that ``gridsearch init`` writes."""

import glob
import json
import os
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from gridsearch.cli import label_guess
from gridsearch.core.errors import InputError, listing
from gridsearch.data.audit.depth import depth_ratio
from gridsearch.data.dataset import Dataset
from gridsearch.data.loading import folders, labels
from gridsearch.data.loading.assembly import assemble
from gridsearch.data.loading.pipeline import load
from gridsearch.data.readers import measurement_names
from gridsearch.data.scale import look_like_cycles, value_scale
from gridsearch.data.source import DataSource, Pattern
from gridsearch.data.table import Table

_MOST_ALTERNATIVES = 8
_LONGEST_NAME = 60
_LONGEST_COMMENT = 150
_MOSTLY_ALONE = 0.9  # groups per sample
_GENE_COUNTS = (5, 10, 20, 50)
_NEIGHBOURS = (1, 3, 5)
_SAMPLES_PER_NEIGHBOUR = 3
_MANY_FOLDS = 10
_FEW_FOLDS = 5
_FEWEST_FOR_CPM = 100  # genes; among fewer, a marker moves the total
_HALF_NEGATIVE = 0.42
_BRIGHT = 100
_OFTEN_BRIGHT = 0.25
_NOISE_FLOOR = 20  # of Affymetrix intensities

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
    choices = label_guess.label_choices(table)
    rule = label or table.defaults.get("label") or labels.default_label(table) or next(iter(choices), None)
    if rule is None:
        raise InputError(
            f"{data.name} holds nothing that looks like classes, in a column or in its sample names "
            f"({listing(table.samples, 3)}). Name their column with --label, or give "
            "a sheet of sample ids and labels with --samples."
        )
    y = labels.values_of(table, rule, "label")
    rare = _rare_classes(y)
    lines = [f"{key} = {_toml(_written(path, folder))}" for key, path in files.items()]
    if "values" in table.defaults and "values" not in reading:
        lines.append(f"values = {_toml(table.defaults['values'])}  # of the columns that each sample has")
    lines += [f"{key} = {_toml(value)}" for key, value in reading.items()]
    lines.append(f"label = {_toml(rule)}  # {_comment(labels.sizes(y))}")
    others = [(other, values) for other, values in choices.items() if not np.array_equal(values, y)]
    for other, values in others[:_MOST_ALTERNATIVES]:
        lines.append(f"# label = {_toml(other)}  # {_comment(labels.sizes(values))}")
    if rare:
        lines.append(f"drop = {_toml(rare)}  # too few samples to learn and test")
    dataset, group_line = _load_with_groups(files | reading | {"label": rule, "drop": rare}, folder, table, y)
    lines.append(group_line)
    if dataset.positive is not None:
        lines.append(f"positive = {_toml(dataset.positive)}")
    name = re.sub(r"[^A-Za-z0-9-]+", "_", data.name.split(".")[0]).strip("_-")
    return _text(name[:_LONGEST_NAME] or "data", dataset, lines, table.defaults.get("values", ""))


def _rare_classes(y: np.ndarray) -> list[str]:
    """The classes that are too small to learn and test."""
    sizes = Counter(y[y != ""].tolist())
    if len(sizes) > max(label_guess.MOST_CLASSES, len(y) / 2):  # no classes at all, as loading will say
        return []
    n_large = sum(size >= label_guess.SMALLEST_CLASS for size in sizes.values())
    fewest = label_guess.SMALLEST_CLASS if n_large >= 2 else 2
    return sorted(name for name, size in sizes.items() if size < fewest)


def _load_with_groups(entry: dict[str, Any], folder: Path, table: Table, y: np.ndarray) -> tuple[Dataset, str]:
    """The dataset, and its line on ``group``. What loading finds is not written, as the key would end its search."""
    dataset = load(DataSource.parse(entry), folder)
    n_groups = dataset.group_codes.max() + 1
    if n_groups < _MOSTLY_ALONE * len(dataset.y):
        return dataset, f'# group = "patient"  # without it, related samples were found to form {n_groups:,} groups'
    pairs = label_guess.pair_pattern(table, y)
    if pairs is None:
        return dataset, '# group = "patient"  # set this if a patient has several samples'
    line = f"group = {_toml(pairs)}  # the names suggest pairs; remove this if the number is no patient's"
    return load(DataSource.parse(entry | {"group": pairs}), folder), line


def _beside(data: Path) -> Path | None:
    """GenePattern keeps the labels of ``x.gct`` in ``x.cls``."""
    labelled = data.with_name(re.sub(r"(?i)\.(gct|res)(\.gz)?$", ".cls", data.name)) if data.name else data
    return labelled if labelled != data and labelled.is_file() else None


def _text(name: str, dataset: Dataset, lines: list[str], measurement: str = "") -> str:
    n_samples, n_genes = dataset.X.shape
    # Every training set must keep each class, and enough samples for the largest k.
    smallest = min(len(set(dataset.group_codes[dataset.codes == code])) for code in range(len(dataset.classes)))
    return _TEMPLATE.format(
        name=_toml(name),
        key=name,
        about=f"{n_samples:,} samples × {n_genes:,} genes",
        gene_counts=[count for count in _GENE_COUNTS if count <= n_genes] or [n_genes],
        entry="\n".join([*lines, _preprocess(dataset, measurement)]),
        neighbours=[k for k in _NEIGHBOURS if k == 1 or k <= n_samples // _SAMPLES_PER_NEIGHBOUR],
        folds=_MANY_FOLDS if smallest >= _MANY_FOLDS else max(2, min(_FEW_FOLDS, smallest)),
    )


def _preprocess(dataset: Dataset, measurement: str) -> str:
    """The ``preprocess`` line that suits the values."""
    X = dataset.X
    scale = value_scale(X)
    lowest = np.fmin.reduce(X, axis=None)
    if look_like_cycles(X):
        return "preprocess = []  # the values look like Ct values, or are otherwise logged already"
    if scale == "logged":
        return "preprocess = []  # the values look logged already"
    are_counts = scale == "counts" or measurement_names.counts_reads(measurement)
    if are_counts and lowest >= 0 and X.shape[1] >= _FEWEST_FOR_CPM and (X > 0).any(axis=1).all():
        return 'preprocess = ["log_cpm"]  # the values look like read counts'
    if depth_ratio(dataset, scale) is not None:
        return 'preprocess = ["log_cpm"]  # the totals of the samples differ by class'
    if lowest > 0:
        return 'preprocess = ["log2"]  # the values look raw'
    if lowest == 0:
        return 'preprocess = [{ use = "log2", offset = 1 }]  # the values look raw, with zeros'
    if (X < 0).mean() > _HALF_NEGATIVE:
        return "preprocess = []  # nearly half of the values are negative, so logs do not fit"
    floor = _NOISE_FLOOR if (X > _BRIGHT).mean() > _OFTEN_BRIGHT else 1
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
    return "".join(character if character.isprintable() else " " for character in text[:_LONGEST_COMMENT])
