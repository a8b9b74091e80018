import pytest

import gridsearch
from tests.cluster.rigs import QUIET, Gate, outcome, write_experiment


@pytest.fixture(scope="session")
def file(tmp_path_factory):
    return write_experiment(tmp_path_factory.mktemp("experiment"))


@pytest.fixture(scope="session")
def undisturbed(file, tmp_path_factory):
    """The experiment and six permutations, on one thread."""
    return gridsearch.permute(file, tmp_path_factory.mktemp("undisturbed"), n=6, threads=1, **QUIET)


@pytest.fixture(scope="session")
def expected(undisturbed):
    return outcome(undisturbed)


@pytest.fixture
def gate(tmp_path_factory):
    gate = Gate(tmp_path_factory.mktemp("gate"))
    yield gate
    gate.open()
