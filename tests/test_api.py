"""The public API is complete for an editor, and its examples run."""

import contextlib
import doctest
import inspect

import pytest

import gridsearch
from gridsearch.data.source import DataSource

PUBLIC = {name: getattr(gridsearch, name) for name in gridsearch.__all__}
FUNCTIONS = {name: item for name, item in PUBLIC.items() if inspect.isfunction(item)}
WITH_EXAMPLES = [name for name, item in PUBLIC.items() if ">>>" in (item.__doc__ or "")]


def test_every_name_is_listed():
    assert {"run", "Results", "Forecast", "PermutationTest", "TrackingWarning", "selection"} < set(dir(gridsearch))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_documents_its_parameters_and_result(name):
    text = FUNCTIONS[name].__doc__
    parameters = text[text.index("Parameters\n") : text.index("Returns\n")]
    assert [key for key in inspect.signature(FUNCTIONS[name]).parameters if key not in parameters] == []
    assert "Raises\n" in text


def test_load_dataset_spells_out_the_keys_of_an_entry():
    assert set(inspect.signature(gridsearch.load_dataset).parameters) - {"keys"} == set(DataSource.model_fields) - {
        "use"
    }


@pytest.mark.filterwarnings("ignore:::mlflow")
@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_run(name, tmp_path):
    runner = doctest.DocTestRunner()
    with contextlib.chdir(tmp_path):
        for example in doctest.DocTestFinder().find(PUBLIC[name], name):
            runner.run(example)
    assert runner.failures == 0
