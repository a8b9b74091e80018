"""Parquet files."""

import pandas as pd
import pyarrow as pa

from gridsearch.data.limits import check_bytes, check_values
from gridsearch.data.readers import frame
from gridsearch.data.readers._files import wrap_reader_errors
from gridsearch.data.readers._hints import Hints
from gridsearch.data.readers._layout import lay_out
from gridsearch.data.readers._raw_table import RawTable
from gridsearch.data.table import Table


def recognises(data: bytes) -> bool:
    return data.startswith(b"PAR1")


def read(data: bytes, hints: Hints) -> Table:
    return lay_out(_raw_table(data), hints)


def read_sheet(data: bytes) -> pd.DataFrame:
    return _raw_table(data).frame()


def _raw_table(data: bytes) -> RawTable:
    from pyarrow.parquet import ParquetFile

    with wrap_reader_errors("Parquet"):
        file = ParquetFile(pa.BufferReader(data), thrift_string_size_limit=2**30, thrift_container_size_limit=2**23)
        about = file.metadata
        check_values(about.num_rows * about.num_columns)
        check_bytes(sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups)))
        table = file.read().to_pandas()
    return frame.raw_table(table)
