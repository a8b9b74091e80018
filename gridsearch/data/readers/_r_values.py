"""R's serialised values, looked into only as far as needed.

rdata parses the file. Its own conversion is not used, since that stops at any function or pointer, which
Bioconductor's objects often carry beside their data.
"""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gridsearch.core.errors import InputError
from gridsearch.data.limits import check_values

_LATIN1_FLAG = 1 << 2
_ATOMIC = ("LGL", "INT", "REAL", "STR")
_NA_INTEGER64 = np.iinfo(np.int64).min


class RValue:
    """One R value with its attributes, which for an S4 object are its slots."""

    def __init__(self, node: Any = None) -> None:
        self._node = _followed(node)
        self.type: str = "NILVALUE" if node is None else self._node.info.type.name

    @classmethod
    def from_bytes(cls, data: bytes) -> "RValue":
        """The contents of an unpacked file: one value for .rds, and the named objects for .rda."""
        from gridsearch.data.readers._r_parser import parse  # rdata imports xarray, which is slow

        try:
            return cls(parse(data))
        except (NotImplementedError, KeyError) as error:
            raise InputError(
                f"It holds a kind of R value that cannot be read outside R ({error}). In R, save only the matrix of "
                "values with saveRDS(), and the sample table with write.csv()."
            ) from None

    @cached_property
    def attributes(self) -> dict[str, "RValue"]:
        return {} if self._node is None else _pairs(self._node.attributes)

    def slot(self, *path: str) -> "RValue":
        """An attribute, or an attribute of one, and so on; NULL where there is none."""
        value = self
        for name in path:
            value = value.attributes.get(name, RValue())
        return value

    @property
    def classes(self) -> list[str]:
        return self.slot("class").texts()

    @cached_property
    def members(self) -> dict[str, "RValue"]:
        """The parts of a list, pairlist, environment or S4 list, by name or else by position from 1."""
        if self.type == "VEC":
            names = self.slot("names").texts() or [""] * len(self._node.value)
            parts = zip(names, self._node.value, strict=True)
            return {name or str(number): RValue(node) for number, (name, node) in enumerate(parts, 1)}
        if self.type == "LIST":
            return _pairs(self._node)
        if self.type == "ENV":
            buckets = [self._node.value.frame, *(self._node.value.hash_table.value or [])]
            return {name: value for bucket in buckets for name, value in _pairs(bucket).items()}
        if self.type == "S4":
            return (self.attributes.get("listData") or self.slot(".xData")).members
        return {}

    @property
    def is_vector(self) -> bool:
        return self.type in _ATOMIC and "dim" not in self.attributes

    @property
    def is_matrix(self) -> bool:
        is_dense = self.type in ("INT", "REAL", "STR") and len(self.slot("dim")) == 2
        return is_dense or "dgCMatrix" in self.classes

    @property
    def is_data_frame(self) -> bool:
        """Whether it is R's data frame, or Bioconductor's."""
        return "data.frame" in self.classes or {"listData", "nrows"} <= self.attributes.keys()

    def __len__(self) -> int:
        return len(self._node.value) if self.type in _ATOMIC else len(self.members)

    def __bool__(self) -> bool:
        return self.type != "NILVALUE"

    def texts(self) -> list[str]:
        """The strings of a character vector, "" for NA; none for anything else."""
        return [_decoded(node) for node in self._node.value] if self.type == "STR" else []

    def numbers(self) -> np.ndarray:
        """The values as float64, NaN for NA."""
        values = self._node.value
        if "integer64" in self.classes:  # kept in the bits of doubles
            values = np.ma.masked_equal(values.view(np.int64), _NA_INTEGER64)
        numbers = np.ma.filled(values.astype(np.float64), np.nan)
        numbers[np.isnan(numbers)] = np.nan  # R's NA is a NaN with other bits
        return numbers

    def column(self) -> np.ndarray:
        """A vector as numbers, or as the text that R would write."""
        if self.type == "STR":
            return np.array(self.texts(), object)
        numbers = self.numbers()
        if "factor" in self.classes:
            return np.array(["", *self.slot("levels").texts()], object)[np.nan_to_num(numbers).astype(int)]
        if self.type == "LGL":
            return np.array(["", "FALSE", "TRUE"], object)[np.nan_to_num(numbers + 1).astype(int)]
        if "Date" in self.classes:
            return pd.to_datetime(numbers, unit="D").strftime("%Y-%m-%d").fillna("").to_numpy(object)
        return numbers

    @property
    def shape(self) -> tuple[int, ...]:
        """The rows and columns of a matrix or data frame."""
        if self.is_data_frame:
            return max(map(len, self.members.values()), default=0), len(self.members)
        return tuple(int(size) for size in (self.slot("dim") or self.slot("Dim")).numbers())

    def frame(self) -> pd.DataFrame:
        """A matrix or data frame. Rows or columns without names get a RangeIndex."""
        check_values(int(np.prod(self.shape)))
        return self._from_columns() if self.is_data_frame else self._from_matrix()

    def _from_matrix(self) -> pd.DataFrame:
        if self.type == "S4":
            from scipy.sparse import csc_array

            rows, starts = (self.slot(name).numbers().astype(np.int64) for name in "ip")
            sparse = csc_array((self.slot("x").numbers(), rows, starts), self.shape)
            sparse.check_format()
            values = sparse.toarray()
        else:
            values = self.column().reshape(self.shape, order="F")
        dimnames = self.slot("dimnames") or self.slot("Dimnames")
        row_names, column_names = [_index(names) for names in dimnames.members.values()] or (None, None)
        return pd.DataFrame(values, row_names, column_names, copy=False)

    def _from_columns(self) -> pd.DataFrame:
        holder = self.slot("listData") or self
        nodes = holder._node.value or []
        names = holder.slot("names").texts() or [""] * len(nodes)  # they may repeat, unlike those of `members`
        columns = [(name, value) for name, value in zip(names, map(RValue, nodes), strict=True) if value.is_vector]
        index = _index(self.slot("row.names") or self.slot("rownames"))
        frame = pd.DataFrame({position: value.column() for position, (_, value) in enumerate(columns)}, index)
        return frame.set_axis([name for name, _ in columns], axis=1)


def _index(names: RValue) -> pd.Index | None:
    """Row or column names; None where R only numbers them."""
    if names.type == "STR":
        return pd.Index(names.texts(), dtype=object)
    if names.type != "INT":
        return None
    numbers = names.numbers()
    is_automatic = np.isnan(numbers).any() or np.array_equal(numbers, np.arange(1, len(numbers) + 1))
    return None if is_automatic else pd.Index(numbers.astype(np.int64))


def _followed(node: Any) -> Any:
    while node is not None and node.referenced_object is not None:
        node = node.referenced_object
    return node


def _pairs(node: Any) -> dict[str, RValue]:
    """The tagged values of a pairlist. S4 stores a slot of NULL as a symbol, which is left out."""
    pairs = {}
    while node is not None and node.info.type.name == "LIST":
        value = RValue(node.value[0])
        if node.tag is not None and value.type != "SYM":
            pairs[_decoded(_followed(node.tag).value)] = value
        node = node.value[1]
    return pairs


def _decoded(node: Any) -> str:
    encoding = "latin-1" if node.info.gp & _LATIN1_FLAG else "utf-8"
    return (node.value or b"").decode(encoding, errors="backslashreplace").strip()
