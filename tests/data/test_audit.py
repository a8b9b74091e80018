from pathlib import Path

import numpy as np
import pytest

from gridsearch.data.audit.checks import audit
from gridsearch.data.loading.pipeline import load
from gridsearch.data.scale import value_scale
from gridsearch.data.source import DataSource
from tests.support import frame, planted

X, Y = planted(40, 200)


def found(table, level, logs=False, **keys):
    dataset = load(DataSource(expression=table, **keys), Path())
    return "\n".join(finding.text for finding in audit(dataset, logs) if finding.level == level)


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        (X, "logged"),
        (2 * X + 8, "logged"),
        (np.log2(np.floor(8**X) + 1), "logged"),
        (2 ** (2 * X + 8), "raw"),
        (np.round(2 ** (2 * X + 8) - 100), "raw"),
        (np.exp(X - 0.5), "raw"),
        (np.floor(8 ** (X + 1)), "counts"),
    ],
)
def test_value_scale(values, scale):
    assert value_scale(values) == scale


def test_clean_data_has_no_warning():
    assert found(frame(X, Y, batch=np.arange(40) // 10), "warning") + found(frame(X, Y), "stop") == ""


def test_the_transform_is_checked_against_the_scale():
    assert "already logged" in found(frame(X + 8, Y), "warning", logs=True)
    assert "log_cpm" in found(frame(np.floor(8 ** (X + 1)), Y), "warning")
    assert "logged and others not" in found(frame(np.vstack([X[:-1] + 8, 4 ** (X[-1] + 8)]), Y), "warning")


def test_a_batch_that_all_but_equals_the_label():
    batches = np.where(np.arange(40) == 0, 1, Y)
    assert "all but equals the label" in found(frame(X, Y, run_day=batches), "warning", batch="run_day")
    assert "'Plate' all but equals the label" in found(frame(X, Y, Plate=batches), "warning")


def test_a_class_of_one_sample_stops_a_run():
    assert "'class2'" in found(frame(X, [2, *Y[1:]]), "stop")


def test_missing_values_are_counted():
    values = X.copy()
    values[3, :150] = np.nan
    assert "150 values (1.9%) are missing" in found(frame(values, Y), "note")
    assert "lack most of their values: s3" in found(frame(values, Y), "warning")
