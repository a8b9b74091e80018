import tomllib

import numpy as np
import pytest

from gridsearch.cli.starter import starter_experiment
from gridsearch.core.errors import InputError
from gridsearch.data.loading.pipeline import load
from gridsearch.data.source import DataSource
from tests.support import frame, planted

X, Y = planted(24, 120)


def started(table, folder, name="my data.csv"):
    table.to_csv(folder / name)
    text = starter_experiment(folder / name, folder / "study")
    (entry,) = tomllib.loads(text)["datasets"].values()
    (folder / "study").mkdir(exist_ok=True)
    steps = entry.pop("preprocess")
    return text, steps, load(DataSource.parse(entry), folder / "study")


def test_without_data_it_uses_a_bundled_set(tmp_path):
    assert tomllib.loads(starter_experiment(None, tmp_path))["datasets"] == {"alon": {"preprocess": ["log2"]}}


@pytest.mark.parametrize(
    ("values", "steps"),
    [
        (X, []),
        (2 ** (X + 8), ["log2"]),
        (2 ** (X + 8) - 90, [{"use": "clip", "low": 20}, "log2"]),
        (np.floor(8 ** (X + 1)), ["log_cpm"]),
    ],
)
def test_the_transform_fits_the_values(tmp_path, values, steps):
    assert started(frame(values, Y), tmp_path)[1] == steps


def test_the_likeliest_label_is_chosen_and_the_others_are_offered(tmp_path):
    diagnoses = ['a "b"\\', "c"] * 11 + ["c", "odd"]
    table = frame(X, Y, sex=["f", "f", "m"] * 8, diagnosis=diagnoses, patient=np.arange(24) // 2).drop(columns="label")
    text, _, data = started(table, tmp_path)
    assert data.y.tolist() == diagnoses[:-1]
    assert '# label = "sex"' in text and "related samples were found to form" in text


def test_labels_are_cut_from_sample_names(tmp_path):
    table = frame(X, Y).drop(columns="label").set_axis([f"P{i}_{'TN'[i % 2]}" for i in range(24)])
    assert started(table.T.rename_axis("gene"), tmp_path)[2].y.tolist() == ["T", "N"] * 12


def test_no_labels_anywhere(tmp_path):
    with pytest.raises(InputError, match="sheet of sample ids and labels"):
        started(frame(X, Y).drop(columns="label").T.rename_axis("gene"), tmp_path)


def test_pairs_in_sample_names_are_grouped(tmp_path):
    table = frame(X, Y).drop(columns="label").set_axis([f"{['Tumor', 'Normal'][i % 2]} {i // 2}" for i in range(24)])
    assert started(table.T.rename_axis("gene"), tmp_path)[2].group_codes.tolist() == (np.arange(24) // 2).tolist()
