import csv

import numpy as np
import pandas as pd
import pytest

from gridsearch.core.csv import write_csv


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    texts = ["=1+1", "+a", "-a", "@a", " =a", "-1", 'a,"b"\nc', None]
    write_csv(pd.DataFrame({"=id": texts, "n": -1.5, "mixed": [-2, "-x", True, 1, [5], 0.5, None, ""]}), tmp_path / "x")
    with (tmp_path / "x").open(newline="") as file:
        ids, numbers, mixed = zip(*csv.reader(file), strict=True)
    assert ids == ("'=id", "'=1+1", "'+a", "'-a", "'@a", "' =a", "-1", 'a,"b"\nc', "")
    assert set(numbers[1:]) == {"-1.5"}
    assert mixed[1:] == ("-2", "'-x", "True", "1", "[5]", "0.5", "", "")


@pytest.mark.parametrize("size", [0, 60_000])
def test_a_table_reads_back_equal(tmp_path, size):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=size), "n": np.arange(size), "g": rng.choice(["é", "b;c"], size)})
    table.loc[::7, "x"] = np.nan
    write_csv(table.astype({"g": "category", "n": "Int64"}), tmp_path / "new" / "x.csv")
    again = pd.read_csv(tmp_path / "new" / "x.csv", engine="pyarrow")
    pd.testing.assert_frame_equal(again, table, check_dtype=False, check_exact=True)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    class Unprintable:
        def __str__(self):
            raise RuntimeError

    (tmp_path / "x.csv").write_text("old")
    with pytest.raises(RuntimeError):
        write_csv(pd.DataFrame({"a": [Unprintable()]}), tmp_path / "x.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
