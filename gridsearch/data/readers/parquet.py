"""Parquet files."""

import pyarrow as pa

from gridsearch.data.limits import check_bytes, check_values
from gridsearch.data.readers import frame
from gridsearch.data.readers._files import damaged
from gridsearch.data.readers._header import RawTable


def headed(data: bytes) -> RawTable:
    from pyarrow.parquet import ParquetFile

    with damaged("Parquet"):
        file = ParquetFile(pa.BufferReader(data), thrift_string_size_limit=2**30, thrift_container_size_limit=2**23)
        about = file.metadata
        check_values(about.num_rows * about.num_columns)
        check_bytes(sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups)))
        table = file.read().to_pandas()
    return frame.headed(table)
