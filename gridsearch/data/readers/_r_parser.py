"""rdata's parser of R's files, made to pass over what real objects carry beside their data."""

import struct
import warnings
from functools import lru_cache
from typing import Any

from rdata.parser import DEFAULT_ALTREP_MAP, RObject, parse_data
from rdata.parser._parser import BYTECODE_SPECIAL_SET, RObjectType, parse_r_object_info
from rdata.parser._xdr import ParserXDR

_WORKSPACE_HEADERS = (b"RDX2\n", b"RDX3\n")
_XDR_HEADER = b"X\n"
_INTEGER = struct.Struct(">i")
_TYPE_BITS = 0xFF
_STRING = RObjectType.CHAR.value
_RAW = RObjectType.RAW.value
_BASE_NAMESPACE = 250
_UNBOUND_VALUE = 252
_BYTECODE_TYPES = {kind.value for kind in BYTECODE_SPECIAL_SET}
_cached_info = lru_cache(parse_r_object_info)


def parse(data: bytes) -> RObject:
    """The tree of values in an unpacked .rds or .rda file."""
    body = memoryview(data)[len(_WORKSPACE_HEADERS[0]) :] if data.startswith(_WORKSPACE_HEADERS) else memoryview(data)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the file's extension, which it is not told
        if body[: len(_XDR_HEADER)] != _XDR_HEADER:  # saved with ascii = TRUE or xdr = FALSE
            return parse_data(data).object
        parser = _Parser(body[len(_XDR_HEADER) :], expand_altrep=True, altrep_constructor_dict=DEFAULT_ALTREP_MAP)
        return parser.parse_all().object


class _Parser(ParserXDR):
    """Adds raw vectors and the compiled methods of reference classes, in which older SummarizedExperiments lie."""

    def parse_int(self) -> int:
        return _INTEGER.unpack(self.file.read(_INTEGER.size))[0]  # much quicker than through NumPy

    def parse_R_object(
        self, reference_list: Any = None, bytecode_rep_list: Any = None, info_int: Any = None
    ) -> RObject:
        if info_int in _BYTECODE_TYPES:
            return super().parse_R_object(reference_list, bytecode_rep_list, info_int)
        # Any other constant of byte code is an ordinary value.
        flags = self.parse_int()
        kind = flags & _TYPE_BITS
        if kind in (_STRING, _RAW):  # for strings, only a shortcut: gene tables have hundreds of thousands
            info = _cached_info(flags)
            value = self.parse_string(max(self.parse_int(), 0))  # NA has the length -1
            return RObject(info, value, self.parse_R_object(reference_list) if info.attributes else None)
        if kind in (_BASE_NAMESPACE, _UNBOUND_VALUE):
            return RObject(_cached_info(RObjectType.NILVALUE.value), None, None)
        self.file.seek(self.file.tell() - _INTEGER.size)
        return super().parse_R_object(reference_list)
