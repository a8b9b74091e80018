"""Results on disk: immutable Parquet shards, in one folder per content key. Only the driver writes."""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gridsearch.core.errors import InputError
from gridsearch.core.files import DRAFT_SUFFIX, replacing

FORMAT = 1
_FORMAT_KEY = b"gridsearch_format"
_FLUSH_SECONDS = 2.0  # the most work that a killed driver loses
_FLUSH_BYTES = 16_000_000
_ABANDONED_SECONDS = 3600
_PARQUET = {"compression": "lz4", "use_dictionary": False, "write_statistics": False, "write_page_checksum": True}


class Store:
    """The results under ``out``, shared by every experiment that is run there."""

    def __init__(self, out: Path) -> None:
        self.folder = out / "_store"
        self._waiting: dict[str, list[pa.RecordBatch]] = {}
        self._waiting_bytes, self._flushed_at = 0, time.monotonic()
        self._own: set[Path] = set()

    def read(self, key: str, folds: np.ndarray | None = None) -> Iterator[tuple[pa.RecordBatch, bool]]:
        """The rows kept under ``key``, oldest first, each with whether this object wrote it.

        Shards that hold none of ``folds`` are skipped. A damaged one is set aside, so its cells are computed again.
        """
        for path in sorted((self.folder / key).glob("*.parquet")):
            try:
                table = _read_shard(path, folds)
            except (pa.ArrowException, OSError) as error:
                if getattr(error, "errno", None) and not isinstance(error, FileNotFoundError):
                    raise  # the system's refusal, which says nothing about the shard
                with suppress(OSError):
                    path.replace(path.with_suffix(".damaged"))
                continue
            for batch in table.combine_chunks().to_batches() if table is not None else ():
                yield batch, path in self._own

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Whatever ``add`` was given is on disk when the block ends, however it ends."""
        for draft in self.folder.glob(f"*/.*{DRAFT_SUFFIX}"):
            with suppress(OSError):
                if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                    draft.unlink()
        self._flushed_at = time.monotonic()
        try:
            yield
        finally:
            self._flush()

    def add(self, key: str, batch: pa.RecordBatch) -> None:
        self._waiting.setdefault(key, []).append(batch)
        self._waiting_bytes += batch.get_total_buffer_size()
        if self._waiting_bytes > _FLUSH_BYTES or time.monotonic() - self._flushed_at > _FLUSH_SECONDS:
            self._flush()

    def _flush(self) -> None:
        for key in list(self._waiting):
            table = pa.Table.from_batches(self._waiting[key]).replace_schema_metadata({_FORMAT_KEY: str(FORMAT)})
            path = self.folder / key / f"{time.time_ns():020d}-{uuid.uuid4().hex[:12]}.parquet"
            self._own.add(path)
            with replacing(path) as draft:
                pq.write_table(table, draft, **_PARQUET)
            del self._waiting[key]
        self._waiting_bytes, self._flushed_at = 0, time.monotonic()


def _read_shard(path: Path, folds: np.ndarray | None) -> pa.Table | None:
    with pq.ParquetFile(path, page_checksum_verification=True) as shard:
        written = (shard.schema_arrow.metadata or {}).get(_FORMAT_KEY, b"")
        if not written.isdigit():
            raise pa.ArrowInvalid("not a shard")
        if int(written) > FORMAT:
            raise InputError(f"{path} was written by a newer gridsearch. Upgrade, or choose another --out folder.")
        if folds is not None and not np.isin(shard.read(["fold"], use_threads=False)[0].to_numpy(), folds).any():
            return None
        return shard.read(use_threads=False)
