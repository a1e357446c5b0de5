"""Values as they cross to and from src/bindings/python/wire.ts, which describes the format."""

from __future__ import annotations

import base64
import importlib
import itertools
import json
import math
import numbers
import os
import sys
import traceback
import types
from typing import Any, Callable

from .remedies import remedy_for

_SAFE_INTEGER = 2**53 - 1

# The Python objects that JavaScript holds handles to, by id.
objects: dict[int, Any] = {}
_ids = itertools.count(1)


def parser(object_hook: Callable[[dict[str, Any]], object]) -> Callable[[bytes], Any]:
    decode = json.JSONDecoder(object_hook=object_hook).raw_decode
    return lambda request: decode(request.decode())[0]


def untag(tag: dict[str, Any]) -> Any:
    ((kind, value),) = tag.items()
    if kind == "object":
        return objects[value]
    if kind == "int":
        return int(value, 16)
    if kind == "float":
        return float(value)
    if kind == "array":
        dtype, contents = value
        return importlib.import_module("numpy").frombuffer(bytearray(base64.b64decode(contents)), dtype)
    return base64.b64decode(value) if kind == "bytes" else dict(value)


def reply_with(value: object) -> bytes:
    if value is None:
        return b""
    handles: dict[int, object] = {}
    text = json.dumps(_encode(value, handles))
    objects.update(handles)
    return b"=" + text.encode()


def _encode(value: object, handles: dict[int, object]) -> object:
    if value is None or isinstance(value, (bool, str)):
        return value
    # The abstract number types also match NumPy's scalars.
    if isinstance(value, numbers.Integral):
        return int(value) if abs(int(value)) <= _SAFE_INTEGER else {"int": hex(int(value))}
    if isinstance(value, numbers.Real):
        return float(value) if math.isfinite(value) else {"float": json.dumps(float(value))}
    if isinstance(value, (bytes, bytearray)):
        return {"bytes": base64.b64encode(value).decode()}
    if isinstance(value, (list, tuple)):
        return [_encode(item, handles) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"dict": [[key, _encode(item, handles)] for key, item in value.items()]}
    numpy = sys.modules.get("numpy")
    if isinstance(value, getattr(numpy, "bool_", ())):
        return bool(value)

    key = next(_ids)
    handles[key] = value
    is_module = isinstance(value, types.ModuleType)
    return {"object": [key, f"module {getattr(value, '__name__')}" if is_module else type(value).__name__]}


def reply_with_error(error: BaseException) -> bytes:
    frames = error.__traceback__
    while frames and os.path.dirname(frames.tb_frame.f_code.co_filename) == os.path.dirname(__file__):
        frames = frames.tb_next
    report = traceback.TracebackException(type(error), error, frames)

    remedy = remedy_for(error)
    text = "".join(report.format()) if frames else ""
    fields = {"type": type(error).__name__, "message": str(report), "traceback": text, "remedy": remedy}
    return b"#" + json.dumps(fields).encode()
