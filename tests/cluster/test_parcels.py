import functools
import pickle
import threading

import cloudpickle
import numba
import numpy as np
import pytest
import sklearn
from sklearn.svm import SVC

from gridsearch import InputError
from gridsearch.core.fingerprint import describe
from gridsearch.engine.runners.parcels import pack, unpack
from gridsearch.engine.runners.versions import VersionMismatch


def sent(value):
    return memoryview(bytearray(b"".join(pack(value))))


@pytest.mark.parametrize("seed", range(5))
def test_arrays_of_any_size_and_layout_arrive_equal_aligned_and_writable(seed):
    rng = np.random.default_rng(seed)
    kinds = rng.choice(["i1", "i4", "f8", "U3"], 8)
    arrays = [rng.integers(9, size=rng.integers(0, 900, 2)).astype(kind) for kind in kinds]
    arrays += [arrays[0].T, arrays[1][::2], rng.normal(size=1_200_001), np.array(["a", None])]
    for found, array in zip(unpack(sent(arrays)), arrays, strict=True):
        np.testing.assert_array_equal(found, array, strict=True)
        assert found.flags.aligned and found.flags.writeable


def test_no_chunk_is_a_copy_of_the_matrix():
    X = np.zeros((1000, 10_000))
    assert max(map(len, pack(X))) < X.nbytes / 8


def test_another_release_of_an_estimators_library_is_refused(monkeypatch):
    parcel = sent(SVC())
    monkeypatch.setattr(sklearn, "__version__", "0.1.2")
    with pytest.raises(VersionMismatch, match=r"has sklearn 0\.1, but this driver has sklearn 1\."):
        unpack(parcel)


def own():
    pass


def test_own_code_goes_by_value_and_cloudpickle_is_left_as_it_was():
    assert unpack(sent(own)) is not own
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
    assert unpack(sent(wrapped))(2) == 4
