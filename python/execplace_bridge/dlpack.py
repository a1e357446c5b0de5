"""DLPack's description of a tensor, in both directions."""

from __future__ import annotations

import ctypes
import math
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any

from . import native

CPU, CUDA, CUDA_HOST, CUDA_MANAGED = 1, 2, 3, 13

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


def split_dtype(dtype: str) -> tuple[str, int]:
    """Splits a dtype's name into its kind and its bits: "float32" gives ("float", 32)."""
    kind = dtype.rstrip("0123456789")
    return kind, int(dtype[len(kind) :])


def to_capsule(
    claim: int, pointer: int, dtype: str, shape: tuple[int, ...], device: tuple[int, int], is_versioned: bool
) -> object:
    kind, bits = split_dtype(dtype)
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    extents = c_int64 * len(shape)
    tensor = _Tensor(
        pointer, *device, len(shape), _CODES[kind], bits, 1, extents(*shape), extents(*strides), 0
    )
    return native.capsule(ctypes.addressof(tensor), claim, is_versioned)


def export(array: Any) -> list[object]:
    """Describes another framework's array. The first item is its capsule, which keeps the memory alive."""
    if not hasattr(array, "__dlpack__"):
        raise TypeError(f"{type(array).__name__} is not an array that speaks DLPack")
    device_type = int(array.__dlpack_device__()[0])
    if device_type not in (CPU, CUDA, CUDA_HOST, CUDA_MANAGED):
        raise TypeError(
            f"its memory is of DLPack's device type {device_type}, and neither the CPU's nor CUDA's"
        )

    is_on_gpu = device_type in (CUDA, CUDA_MANAGED)
    capsule = array.__dlpack__(stream=native.LEGACY_STREAM) if is_on_gpu else array.__dlpack__()
    tensor = _Tensor.from_address(_pointer_in(capsule, b"dltensor"))
    dtype = f"{_KINDS.get(tensor.code, 'unknown')}{tensor.bits}" + (
        f"x{tensor.lanes}" if tensor.lanes > 1 else ""
    )
    shape = tensor.shape[: tensor.rank]
    strides = tensor.strides[: tensor.rank] if tensor.strides else None
    return [capsule, (tensor.data or 0) + tensor.byte_offset, dtype, shape, strides, is_on_gpu]
