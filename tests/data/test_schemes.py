from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gridsearch import Dataset, InputError
from gridsearch.validation.auxiliary import HalfSamples
from gridsearch.validation.schemes import SCHEMES
from gridsearch.validation.shuffling import Shuffler
from gridsearch.validation.splits import generator


def dataset(y, groups=None, **sheet):
    samples = np.array([f"s{i}" for i in range(len(y))], object)
    groups = None if groups is None else np.array([f"p{group}" for group in groups], object)
    labels = np.array([f"c{code}" for code in y], object)
    about = pd.DataFrame(sheet, index=samples)
    return Dataset(np.zeros((len(y), 1)), labels, np.array(["g"], object), samples, groups=groups, sheet=about)


def folds_of(name, data, seed=0, **keys):
    return SCHEMES[name].parse(keys).split(data, seed)


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("kfold", {"folds": 5, "repeats": 3}),
        ("nested", {"folds": 4}),
        ("leave_one_out", {}),
        ("holdout", {"repeats": 5}),
        ("bootstrap", {"repeats": 10}),
        ("predefined", {"column": "side"}),
        ("leave_one_group_out", {"column": "site"}),
    ],
)
@settings(max_examples=15, derandomize=True, deadline=None)
@given(seed=st.integers(0, 10**6), paired=st.booleans())
def test_no_patient_is_on_both_sides(name, keys, seed, paired):
    patients = np.arange(36) // 2
    y = np.arange(36) % 2 if paired else patients % 2
    site = np.random.default_rng(seed).integers(3, size=36).astype(str)  # cuts across patients
    data = dataset(y, patients, site=site, side=np.where(np.arange(36) < 25, "train", "test"))
    for fold in folds_of(name, data, seed, **keys):
        assert len(fold.test)
        assert fold.role == "apparent" or not set(patients[fold.train]) & set(patients[fold.test])


@settings(max_examples=40, derandomize=True, deadline=None)
@given(sizes=st.lists(st.integers(2, 25), min_size=2, max_size=4), folds=st.integers(2, 10), seed=st.integers(0, 99))
def test_kfold_tests_each_sample_once_in_even_shares(sizes, folds, seed):
    y = np.repeat(np.arange(len(sizes)), sizes)
    made = folds_of("kfold", dataset(y), seed, folds=min(folds, len(y)))
    assert sorted(np.concatenate([fold.test for fold in made])) == list(range(len(y)))
    counts = np.array([np.bincount(y[fold.test], minlength=len(sizes)) for fold in made])
    assert np.ptp(counts, axis=0).max() <= 1 and np.ptp(counts.sum(axis=1)) <= 1
    assert all(sorted([*fold.train, *fold.test]) == list(range(len(y))) for fold in made)


def test_holdout_is_stratified_and_of_the_size_asked():
    y = np.repeat([0, 1], [47, 25])
    folds = folds_of("holdout", dataset(y), test_size=0.33, repeats=20)
    assert {len(fold.test) for fold in folds} == {24}
    assert {int(y[fold.test].sum()) for fold in folds} <= {8, 9}
    assert len({fold.test.tobytes() for fold in folds}) == 20


def test_more_repeats_keep_the_earlier_folds_and_a_new_seed_changes_them():
    data = dataset(np.arange(30) % 2)
    tested = [
        [fold.test.tolist() for fold in folds_of("kfold", data, s, repeats=r)] for s, r in [(0, 1), (0, 2), (1, 1)]
    ]
    assert tested[1][:10] == tested[0] != tested[1][10:]
    assert tested[2] != tested[0]


def test_nested_needs_one_extra_fit_per_pair_of_folds():
    roles = Counter(fold.role for fold in folds_of("nested", dataset(np.arange(40) % 2), folds=10))
    assert roles == {"test": 10, "inner": 45}


def test_half_samples_are_complementary():
    first, second = HalfSamples(repeats=1).split(dataset(np.arange(30) % 2), 0)
    assert first.train.tolist() == second.test.tolist() and len(first.train) == 15


def test_a_predefined_split_reads_any_case_and_leaves_out_blanks():
    data = dataset([0, 1, 0, 1, 0], split=["Train", " TRAINING", "test", "Test ", ""])
    (fold,) = folds_of("predefined", data, column="Split")
    assert (fold.train.tolist(), fold.test.tolist()) == ([0, 1], [2, 3])
    assert "s4" in SCHEMES["predefined"]().notes(data)[0]


@pytest.mark.parametrize("training", ["Discovery", "training"])
def test_a_validation_cohort_is_never_trained_on(training):
    data = dataset([0, 1] * 2, split=[training, training, "Validation", "Validation"])
    (fold,) = folds_of("predefined", data)
    assert fold.test.tolist() == [2, 3] and SCHEMES["predefined"]().has_test_set(data)


def test_named_folds_are_each_tested_once_in_numeric_order():
    folds = folds_of("predefined", dataset([0, 1] * 3, split=["10", "10", "2", "2", "1", "1"]))
    assert [fold.test.tolist() for fold in folds] == [[4, 5], [2, 3], [0, 1]]


@pytest.mark.parametrize(
    ("name", "keys", "sheet", "message"),
    [
        ("kfold", {"folds": 7}, {}, "there are 6 samples"),
        ("predefined", {"column": "splt"}, {"split": ["train"] * 6}, "Did you mean 'split'"),
        ("predefined", {}, {"split": ["train"] * 6}, "both train and test"),
        ("predefined", {}, {"split": ["train", "test", "validation"] * 2}, "mixes train or test with validation"),
        ("predefined", {}, {"split": ["train", "test"] * 3}, "train on c0 alone"),
        ("leave_one_group_out", {}, {}, "Say what to leave out"),
    ],
)
def test_impossible_splits_are_explained(name, keys, sheet, message):
    with pytest.raises(InputError, match=message):
        folds_of(name, dataset([0, 1] * 3, **sheet), **keys)


def test_permutations_keep_the_structure_of_the_groups():
    # Ten tumour and normal pairs, six patients sampled twice, and eight single samples.
    groups = np.concatenate([np.arange(32) // 2, np.arange(16, 24)])
    y = np.concatenate([[0, 1] * 10, [0] * 6, [1] * 6, [0] * 3, [1] * 5])

    def sets(labels):
        return Counter(tuple(sorted(labels[groups == group])) for group in range(24))

    drawn = np.array([Shuffler(y, groups, 0 * y).draw(generator(number)) for number in range(600)])
    assert all(sets(labels) == sets(y) for labels in drawn)
    assert np.allclose(drawn[:, :32].mean(axis=0), 0.5, atol=0.08)
    assert np.allclose(drawn[:, 32:].mean(axis=0), 5 / 8, atol=0.08)


def test_patients_of_all_different_sizes_exchange_their_class():
    groups = np.repeat(np.arange(8), np.arange(2, 10))
    drawn = [Shuffler(groups % 2, groups, 0 * groups).draw(generator(number)) for number in range(100)]
    assert all(len(set(zip(groups, labels, strict=True))) == 8 for labels in drawn)
    assert len({labels.tobytes() for labels in drawn}) > 40  # of 70


def test_labels_that_their_batches_fix_cannot_be_permuted():
    y = np.arange(20) % 2
    with pytest.raises(InputError, match="hardly be permuted"):
        Shuffler(y, np.arange(20), strata=y).check_permutable()
