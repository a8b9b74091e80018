import pytest

from gridsearch.outputs.tracking import destinations


@pytest.fixture(params=["bulk", "client"])
def route(request, monkeypatch):
    if request.param == "client":
        monkeypatch.setattr(destinations, "takes_bulk", lambda connection: False)
    return request.param
