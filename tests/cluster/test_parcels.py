import functools
import pickle
import threading

import cloudpickle
import numba
import numpy as np
import pytest
import sklearn
from dask.sizeof import sizeof
from sklearn.svm import SVC

from gridsearch import InputError
from gridsearch.classification import KNN
from gridsearch.core.fingerprint import describe
from gridsearch.engine.runners.parcels import Parcel
from gridsearch.engine.runners.versions import VersionMismatch


def sent(value):
    """As Dask moves it: with its arrays out of band, in memory that may be read-only and start anywhere."""
    buffers = []
    body = pickle.dumps(Parcel.from_value(value), protocol=5, buffer_callback=buffers.append)
    return pickle.loads(body, buffers=[memoryview(b"." + bytes(buffer.raw()))[1:] for buffer in buffers])


@pytest.mark.parametrize("seed", range(5))
def test_arrays_of_any_size_and_layout_arrive_equal_aligned_and_writable(seed):
    rng = np.random.default_rng(seed)
    kinds = rng.choice(["i1", "i4", "f8", "U3"], 8)
    arrays = [rng.integers(9, size=rng.integers(0, 900, 2)).astype(kind) for kind in kinds]
    arrays += [arrays[0].T, arrays[1][::2], rng.normal(size=1_200_001), np.array(["a", None])]
    for found, array in zip(sent(arrays).open(), arrays, strict=True):
        np.testing.assert_array_equal(found, array, strict=True)
        assert found.flags.aligned and found.flags.writeable


def test_a_parcel_holds_no_copy_of_the_matrix_and_tells_dask_its_size():
    X = np.zeros((1000, 1000))
    parcel = Parcel.from_value(X)
    assert np.shares_memory(parcel.frames[1], X)
    assert sizeof(parcel) == pytest.approx(X.nbytes, rel=0.01)


def test_many_small_arrays_make_one_frame():
    assert len(Parcel.from_value([np.arange(50) for _ in range(1000)]).frames) == 1


def test_only_users_code_and_third_party_estimators_are_not_built_in():
    assert Parcel.from_value([KNN(), np.ones(3)]).is_built_in
    assert not Parcel.from_value([KNN(), SVC()]).is_built_in
    assert not Parcel.from_value([KNN(), own]).is_built_in


def test_another_release_of_an_estimators_library_is_refused(monkeypatch):
    parcel = sent(SVC())
    monkeypatch.setattr(sklearn, "__version__", "0.1.2")
    with pytest.raises(VersionMismatch, match=r"has sklearn 0\.1, but this driver has sklearn 1\."):
        parcel.open()


def own():
    pass


def test_own_code_goes_by_value_and_cloudpickle_is_left_as_it_was():
    assert sent(own).open() is not own
    assert pickle.loads(cloudpickle.dumps(own)) is own


def test_code_that_cannot_travel_is_explained():
    lock = threading.Lock()
    with pytest.raises(InputError, match=r"cannot be sent to other processes .*lock"):
        sent(lambda: lock)


@pytest.mark.parametrize("decorator", [functools.cache, numba.njit])
def test_cached_and_compiled_functions_travel_and_are_known_by_their_text(decorator):
    def double(x):
        return 2 * x

    wrapped = decorator(double)
    assert describe(wrapped) == describe(double)
    assert sent(wrapped).open()(2) == 4
