"""MLflow's own server, as lean as it goes, for one person on loopback."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple

import psutil
import requests

from gridsearch.core.errors import InputError, RunError
from gridsearch.outputs.tracking import views
from gridsearch.outputs.tracking.address import TrackingURI, sqlite_uri
from gridsearch.outputs.tracking.library import OFFLINE, new_client, no_retries

USUAL_PORT = 5000
_HOST = "127.0.0.1"
_START_SECONDS = 180
_STOP_SECONDS = 3

Links = dict[str, list[tuple[str, str]]]  # by experiment


class Running(NamedTuple):
    url: str
    links: Links
    process: subprocess.Popen
    log: IO[str]
    address: TrackingURI

    def wait(self) -> None:
        """Until interrupted; the server never ends by itself unless something is wrong."""
        self.process.wait()
        raise _ended(self.log, self.address)


@contextmanager
def serving(address: TrackingURI, port: int | None) -> Iterator[Running]:
    """A server for the database at ``address``, once it answers. Without ``port``, the usual one or any free one."""
    _check(address)
    port = _free(port)
    command = [sys.executable, "-m", "mlflow", "server", "--host", _HOST, "--port", str(port), "--workers", "1"]
    command += ["--no-serve-artifacts", "--default-artifact-root", address.artifacts.as_uri()]
    settings = {  # not among the arguments, where other users could read a password
        "MLFLOW_BACKEND_STORE_URI": sqlite_uri(address.file) if address.file else address.uri,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
    }
    inherited = {name: value for name, value in os.environ.items() if name != "MLFLOW_TRACKING_URI"}
    url = f"http://{_HOST}:{port}"
    with tempfile.TemporaryFile("a+", errors="replace") as log, requests.Session() as session:
        session.trust_env = False  # a proxy cannot reach this machine's loopback
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=inherited | OFFLINE | settings
        )
        family: list[psutil.Process] = []
        try:
            deadline = time.monotonic() + _START_SECONDS
            while (found := _own_links(session, url)) is None:
                if process.poll() is not None or time.monotonic() > deadline:
                    raise _ended(log, address)
                time.sleep(0.1)
            family += psutil.Process(process.pid).children(recursive=True)  # who would be lost if their parent died
            yield Running(url, found, process, log, address)
        finally:
            _stop(process, family)


def links_on(address: TrackingURI) -> Links:
    """The views on a server that is running already."""
    url = address.hiding(address.uri).rstrip("/")
    with address.explaining(), no_retries():
        experiments = new_client(address.uri).search_experiments()
    return {one.name: found for one in experiments if (found := list(views.links(url, one.experiment_id, one.tags)))}


def _check(address: TrackingURI) -> None:
    """MLflow's server would make a database that is missing, and migrate one that is old."""
    from gridsearch.outputs.tracking.database import follow_move
    from gridsearch.outputs.tracking.schema import connected

    if address.file and not address.file.exists():
        raise InputError(f"There is no {address}. Use `gridsearch run` first, or name its folder with --out.")
    with address.explaining(), connected(address, alone=False) as connection:
        if address.file:
            follow_move(connection, address)


def _free(port: int | None) -> int:
    for candidate in [port] if port else [USUAL_PORT, 0]:
        try:
            with socket.create_server((_HOST, candidate)) as probe:
                return probe.getsockname()[1]
        except OSError as error:
            reason = os.strerror(error.errno or 0)
    raise InputError(f"Port {port} cannot be used ({reason}). Choose another with --port, or leave it out.")


def _own_links(session: requests.Session, url: str) -> Links | None:
    try:
        answer = session.get(f"{url}/api/2.0/mlflow/experiments/search", params={"max_results": 1000}, timeout=30)
        answer.raise_for_status()
        experiments = answer.json().get("experiments", [])
    except requests.RequestException:
        return None
    tags = [{tag["key"]: tag.get("value", "") for tag in one.get("tags", [])} for one in experiments]
    found = {
        one["name"]: list(views.links(url, one["experiment_id"], own))
        for one, own in zip(experiments, tags, strict=True)
    }
    return {name: links for name, links in found.items() if links}


def _ended(log: IO[str], address: TrackingURI) -> RunError:
    log.seek(0)
    last = address.hiding(" ".join(log.read().strip().splitlines()[-3:]))
    return RunError(f"MLflow's server is not running. Its last words: {last[-600:]}")


def _stop(process: subprocess.Popen, family: list[psutil.Process]) -> None:
    with suppress(psutil.Error):
        if process.poll() is None:
            parent = psutil.Process(process.pid)
            parent.suspend()  # so that it starts no child between the count and the end
            family = list({*family, *parent.children(recursive=True)})
    process.kill()
    process.wait()
    try:
        for child in family:
            with suppress(psutil.Error):
                child.terminate()
        psutil.wait_procs(family, _STOP_SECONDS)
    finally:
        for child in family:
            with suppress(psutil.Error):
                child.kill()
