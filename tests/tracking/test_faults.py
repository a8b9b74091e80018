import os
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import gridsearch
from gridsearch.outputs import tracking
from gridsearch.outputs.tracking import destinations
from gridsearch.outputs.tracking.address import TrackingURI
from tests.support import COMMAND, cli, frame, planted, sweep
from tests.tracking.support import Tracked, write_experiment

# Ends as by `kill -9` in the middle of the second batch's transaction, with part of it already in the file.
KILLED = """
import os, signal, gridsearch
from gridsearch.outputs.tracking import database
database.Database.batch_runs, database._CACHE_KB, real, batches = 1, 1, database.Database._execute, []
def dying(self, statement, *values):
    batches.extend([1] * statement.startswith("INSERT INTO runs"))
    if len(batches) == 2 and statement.startswith("INSERT INTO latest_metrics"):
        os.kill(os.getpid(), signal.SIGKILL)
    return real(self, statement, *values)
database.Database._execute = dying
gridsearch.track("trial.toml")
"""
RERUN = """
import sys, gridsearch
run = lambda: gridsearch.run("trial.toml", report=False).tracked.n_new
print(run(), "sqlalchemy" in sys.modules, end=" ")
print(gridsearch.track("trial.toml", tracking_uri="sqlite:///new.db").n_new, "mlflow" in sys.modules)
"""


@pytest.fixture
def stored(tmp_path):
    file = write_experiment(tmp_path, frame(*planted()))
    return gridsearch.run(file, tmp_path / "results", threads=1, track=False, report=False)


@pytest.fixture
def closed_port():
    """A port of our own that refuses connections."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def test_an_export_killed_midway_is_completed(tmp_path, stored):
    assert subprocess.run([sys.executable, "-c", KILLED], cwd=tmp_path).returncode == -signal.SIGKILL
    assert (stored.out / "mlflow.db-journal").exists()
    assert tracking.export(stored).n_new == 4
    Tracked(stored.out).assert_shows(stored)


@pytest.mark.parametrize("call", ["log_artifacts", "log_batch", "set_terminated"])
def test_a_run_that_the_client_left_half_made_is_completed(stored, monkeypatch, call):
    def lost(*arguments, **keys):
        raise ConnectionResetError("lost")

    monkeypatch.setattr(destinations, "takes_bulk", lambda connection: False)
    with monkeypatch.context() as patch:
        patch.setattr(type(Tracked(stored.out).client), call, lost)
        with pytest.raises(gridsearch.RunError, match=r"lost\. The results are safe"):
            tracking.export(stored)
    tracking.export(stored)
    tracked = Tracked(stored.out)
    tracked.assert_shows(stored)
    tracked.assert_has_genes(stored, tracked.runs()[0])


def test_two_drivers_in_one_new_folder(tmp_path):
    file = write_experiment(tmp_path, frame(*planted()))
    other = tmp_path / "other.toml"
    other.write_text(f"seed = 1\n{file.read_text()}")
    drivers = [
        subprocess.Popen([*COMMAND, "run", name, "--no-report", "--threads", "1"], cwd=tmp_path)
        for name in (file, other)
    ]
    assert [driver.wait() for driver in drivers] == [0, 0]
    for one in (file, other):
        results = gridsearch.load_results(one, tmp_path / "results")
        Tracked(results.out, name=one.stem).assert_shows(results)


def test_neither_a_rerun_nor_a_new_database_imports_mlflow(tmp_path, stored):
    tracking.export(stored)
    done = subprocess.run([sys.executable, "-c", RERUN], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("0 False 8 False\n", "")


def test_a_deleted_database_is_made_again(stored):
    tracking.export(stored)
    (stored.out / "mlflow.db").unlink()
    assert tracking.export(stored).n_new == 8


@pytest.mark.parametrize(
    ("statement", "said"),
    [
        ("UPDATE alembic_version SET version_num = '0584bdc529eb'; DROP TABLE secrets", "mlflow db upgrade"),
        ("DROP TABLE alembic_version", "mlflow db upgrade"),
    ],
)
def test_another_versions_database_is_left_untouched(tmp_path, stored, statement, said):
    tracking.export(sweep(stored.out, name="earlier"))
    with closing(sqlite3.connect(stored.out / "mlflow.db")) as database:
        database.executescript(statement)
    before = (stored.out / "mlflow.db").read_bytes()
    for arguments in (["track", "trial.toml"], ["ui"]):
        done = cli(*arguments, cwd=tmp_path)
        assert done.exit_code == 2 and said in done.stderr
    with pytest.raises(gridsearch.InputError):
        tracking.client_for(stored.out, None, "trial")
    assert (stored.out / "mlflow.db").read_bytes() == before


def test_other_files_are_left_untouched(tmp_path, stored):
    with closing(sqlite3.connect(tmp_path / "patients.db")) as database:
        database.execute("CREATE TABLE patients (id)")
    for name, said in (("patients.db", "not an MLflow database"), ("data.csv", "not a database")):
        before = (tmp_path / name).read_bytes()
        assert said in cli("track", "trial.toml", "--tracking-uri", f"sqlite:///{name}", cwd=tmp_path).stderr
        assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize(
    "uri",
    [
        "./mlruns",
        "file:///mlruns",
        "mlflow.db",
        "host:5000",
        "sqlite://",
        "sqlite:///:memory:",
        "sqlite://a.db",
        "sqlite:///.",
    ],
)
def test_a_uri_that_cannot_work_gets_one_message(tmp_path, stored, uri):
    done = cli("track", "trial.toml", "--tracking-uri", uri, cwd=tmp_path)
    assert done.exit_code == 2 and "sqlite:///" in done.stderr and done.stderr.count("\n") == 1


def test_a_server_that_is_down_costs_no_retries_and_no_results(tmp_path, closed_port, monkeypatch):
    write_experiment(tmp_path, frame(*planted()))
    attempts, connect = [], socket.socket.connect
    monkeypatch.setattr(socket.socket, "connect", lambda self, to: attempts.append(to) or connect(self, to))
    uri = f"http://ann:s3cret@127.0.0.1:{closed_port}"
    done = cli("run", "trial.toml", "--no-report", "--threads", 1, "--tracking-uri", uri, cwd=tmp_path)
    assert done.exit_code == 1 and "Corrected score" in done.stdout
    assert "refused" in done.stderr and "`gridsearch track` completes" in done.stderr and "s3cret" not in done.output
    assert attempts == [("127.0.0.1", closed_port)] * 2  # the quick check and the client; nothing goes anywhere else
    assert "MLFLOW_HTTP_REQUEST_MAX_RETRIES" not in os.environ
    assert "8 new runs" in cli("track", "trial.toml", cwd=tmp_path).stdout


@pytest.mark.parametrize(
    ("uri", "shown"),
    [
        ("postgresql://ann:pw@db/runs", "postgresql://ann:***@db/runs"),
        ("postgresql://ann:a@b:c/d@db:5432/runs", "postgresql://ann:***@db:5432/runs"),
        ("postgresql://mlflow:mlflow@db/mlflow", "postgresql://mlflow:***@db/mlflow"),
        (
            "postgresql://db/runs?user=ann&password=pw&sslmode=require",
            "postgresql://db/runs?user=ann&password=***&sslmode=require",
        ),
        ("https://token@db", "https://***@db"),
        ("http://db:5000", "http://db:5000"),
    ],
)
def test_passwords_are_hidden(tmp_path, uri, shown):
    address = TrackingURI.from_option(tmp_path, uri)
    assert str(address) == shown and shown in address.ui_command and uri not in repr(address)


def test_ui_refuses_a_missing_database_and_a_taken_port(tmp_path, stored):
    done = cli("ui", cwd=tmp_path)
    assert done.exit_code == 2 and "gridsearch run" in done.stderr and not (stored.out / "mlflow.db").exists()
    tracking.export(stored)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("ui", "--port", taken.getsockname()[1], cwd=tmp_path)
    assert done.exit_code == 2 and "already in use" in done.stderr
