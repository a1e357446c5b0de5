"""Describes another framework's array, for `toData`."""

from __future__ import annotations

import contextlib
import sys
from types import SimpleNamespace
from typing import Any

from . import dlpack, native


def export(array: Any) -> list[object]:
    """Gives the `Exported` of src/bindings/python/object.ts. Its capsule keeps the memory alive."""
    if not hasattr(array, "__dlpack__"):
        raise TypeError(f"{type(array).__name__} is not an array that speaks DLPack")
    device_type, device = map(int, array.__dlpack_device__())
    if device_type not in (dlpack.CPU, dlpack.CUDA, dlpack.CUDA_HOST, dlpack.CUDA_MANAGED):
        raise TypeError(
            f"its memory is of DLPack's device type {device_type}, and neither the CPU's nor CUDA's"
        )

    is_on_gpu = device_type in (dlpack.CUDA, dlpack.CUDA_MANAGED)
    is_read_only = _is_instance(array, "numpy", "ndarray") and not array.flags.writeable
    if is_on_gpu:
        with _device_scope(array, device):
            capsule = array.__dlpack__(stream=native.LEGACY_STREAM)
    else:
        capsule = (_writable_alias(array) if is_read_only else array).__dlpack__()
    return [capsule, *dlpack.describe(capsule), is_on_gpu, device, is_read_only]


def _is_instance(array: object, framework: str, name: str) -> bool:
    return isinstance(array, getattr(sys.modules.get(framework), name, ()))


def _device_scope(array: object, device: int) -> Any:
    """Makes the device current, since a framework exports on the current device's streams.

    Making its context current would not do: PyTorch may keep its own note of the current device.
    """
    if _is_instance(array, "torch", "Tensor"):
        return sys.modules["torch"].cuda.device(device)
    if _is_instance(array, "cupy", "ndarray"):
        return sys.modules["cupy"].cuda.Device(device)
    return contextlib.nullcontext()


def _writable_alias(array: Any) -> Any:
    """NumPy before 2.1 cannot export a read-only array."""
    interface = {**array.__array_interface__, "data": (array.ctypes.data, False)}
    return sys.modules["numpy"].asarray(SimpleNamespace(__array_interface__=interface, owner=array))
