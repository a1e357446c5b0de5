"""DLPack's description of a tensor, in both directions."""

from __future__ import annotations

import ctypes
import math
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p

from . import native

CPU, CUDA, CUDA_HOST, CUDA_MANAGED = 1, 2, 3, 13
READ_ONLY, IS_COPIED = 1, 2

_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}
_CODES = {kind: code for code, kind in _KINDS.items()}

_pointer_in = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Tensor(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device", c_int32),
        ("rank", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    ]


class _VersionedHeader(ctypes.Structure):
    _fields_ = [("version", c_int32 * 2), ("manager", c_void_p), ("deleter", c_void_p), ("flags", c_uint64)]


def split_dtype(dtype: str) -> tuple[str, int]:
    """Splits a dtype's name into its kind and its bits: "float32" gives ("float", 32)."""
    kind = dtype.rstrip("0123456789")
    return kind, int(dtype[len(kind) :])


def to_capsule(
    claim: int, pointer: int, dtype: str, shape: tuple[int, ...], device: tuple[int, int], flags: int | None
) -> object:
    """With no claim, the capsule has a copy of the host's memory. With flags, it has a version."""
    kind, bits = split_dtype(dtype)
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    extents = c_int64 * len(shape)
    tensor = _Tensor(
        pointer, *device, len(shape), _CODES[kind], bits, 1, extents(*shape), extents(*strides), 0
    )
    capsule = native.capsule(ctypes.addressof(tensor), claim, flags is not None)
    if flags:
        _VersionedHeader.from_address(_pointer_in(capsule, b"dltensor_versioned")).flags = flags
    return capsule


def describe(capsule: object) -> list[object]:
    """The pointer, dtype, shape and strides in a capsule that has no version."""
    tensor = _Tensor.from_address(_pointer_in(capsule, b"dltensor"))
    dtype = f"{_KINDS.get(tensor.code, 'unknown')}{tensor.bits}" + (
        f"x{tensor.lanes}" if tensor.lanes > 1 else ""
    )
    shape = tensor.shape[: tensor.rank]
    strides = tensor.strides[: tensor.rank] if tensor.strides else None
    return [(tensor.data or 0) + tensor.byte_offset, dtype, shape, strides]
