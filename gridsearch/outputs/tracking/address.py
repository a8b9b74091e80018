"""Where MLflow tracks, and how to speak of that place without giving its password away."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote

from gridsearch.core.errors import InputError, RunError
from gridsearch.core.files import short_path

_DATABASES = ("sqlite", "postgresql", "mysql", "mssql")
_SECRETS = re.compile(r"://[^:/@]*:(.+)@|^https?://([^:/]+)@|[?&;](?:\w*password|pwd|token)=([^&;]+)", re.IGNORECASE)
_FORMS = "Write sqlite:///FILE, postgresql://USER@HOST/DATABASE or http://HOST:PORT, or leave it out."
_MAX_REASON = 300


@dataclass(frozen=True)
class TrackingURI:
    """A tracking URI, with the folder of results that it was given for. An empty one means that folder's database."""

    given: str = field(repr=False)
    out: Path
    is_option: bool = False
    workspace: str | None = None

    @classmethod
    def from_option(cls, out: Path, tracking_uri: str | None) -> "TrackingURI":
        """From ``--tracking-uri`` if that is given, else from the environment."""
        uri = (tracking_uri or os.environ.get("MLFLOW_TRACKING_URI", "")).strip()
        workspace = os.environ.get("MLFLOW_WORKSPACE", "").strip()
        if not uri or workspace == "default":  # the folder's database has no workspaces
            workspace = ""
        address = cls(uri, Path(out).expanduser().absolute(), bool(tracking_uri), workspace or None)
        if uri.startswith("sqlite") and not re.match(r"sqlite[+\w]*:///(?!:memory:)[^?]", uri):
            raise InputError(f"The tracking URI '{uri}' names no file. {_FORMS}")
        if address.scheme == "file" or (uri and not re.match(r"[a-z][\w+.-]*://|databricks|arn:", uri)):
            raise InputError(f"The tracking URI '{address}' is neither a database nor a server. {_FORMS}")
        if address.scheme == "postgres":
            raise InputError(f"The tracking URI '{address}' should start with postgresql://.")
        return address

    def experiment_name(self, name: str) -> str:
        """What MLflow calls the experiment ``name``."""
        chosen = os.environ.get("MLFLOW_EXPERIMENT_NAME", "").strip() or name
        if self.scheme == "databricks" and not chosen.startswith("/"):
            raise InputError(f"Databricks names an experiment by a path: set MLFLOW_EXPERIMENT_NAME=/Users/YOU/{name}.")
        return chosen

    @property
    def uri(self) -> str:
        return sqlite_uri(self.file) if self.file and not self.given else self.given

    @property
    def scheme(self) -> str:
        return re.split("[:+]", self.given or "sqlite")[0]

    @property
    def is_database(self) -> bool:
        return self.scheme in _DATABASES

    @property
    def is_http(self) -> bool:
        return self.scheme in ("http", "https")

    @property
    def file(self) -> Path | None:
        """The database's file, for SQLite."""
        if not self.given:
            return self.out / "mlflow.db"
        if self.scheme != "sqlite":
            return None
        from sqlalchemy import make_url

        return Path(make_url(self.given).database or "").absolute()

    @property
    def artifacts(self) -> Path:
        """Where a database's new experiments keep their files."""
        return (self.file.parent if self.file else self.out) / "mlartifacts"

    @property
    def headers(self) -> dict[str, str]:
        """What a request to a server says besides."""
        return {"X-MLFLOW-WORKSPACE": self.workspace} if self.workspace else {}

    @property
    def ui_command(self) -> str:
        command = ["gridsearch", "ui"]
        if self.is_option and self.file != self.out / "mlflow.db":
            command += ["--tracking-uri", self.hiding(self.uri)]
        elif short_path(self.out) != "results":
            command += ["--out", short_path(self.out)]
        return shlex.join(command)

    def __str__(self) -> str:
        return short_path(self.file) if self.file else self.hiding(self.given)

    def hiding(self, text: str) -> str:
        """The text with stars for the URI's secrets, wherever they stand as they do in a URI."""
        for secret in (part for match in _SECRETS.findall(self.given) for part in match if part):
            # An unescaped @ in a password makes libraries take its tail for the host, and print that.
            for form in (secret, unquote(secret), quote(secret, safe=""), secret.partition("@")[2]):
                if form:
                    text = re.sub(rf"(?<=[:/'\"]){re.escape(form)}(?=@)|(?<==){re.escape(form)}", "***", text)
        return text

    @contextmanager
    def explaining(self, advice: str = "") -> Iterator[None]:
        """Turn whatever a database, a server or a disk raises into one line."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{error} {advice}".strip()) from None
        except Exception as error:
            libraries = {kind.__module__.partition(".")[0] for kind in type(error).__mro__}
            if not (isinstance(error, OSError) or libraries & {"mlflow", "sqlalchemy", "sqlite3", "alembic"}):
                raise
            reason = " ".join(self.hiding(str(_root(error))).split())[:_MAX_REASON].rstrip(".")
            raise RunError(f"MLflow at {self} failed: {reason}. {advice}".strip()) from None


def sqlite_uri(path: Path) -> str:
    """The URI of a SQLite file, with any odd characters of its path quoted."""
    from sqlalchemy import URL

    return URL.create("sqlite", database=path.as_posix()).render_as_string()


def _root(error: BaseException) -> BaseException:
    """The innermost error, such as "Connection refused" under three layers of retries."""
    inner = error.__cause__ if error.__suppress_context__ else error.__context__
    return _root(inner) if inner and str(inner) else error
