"""Serves the requests to Python's main thread, which are all requests except those for task bodies."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from types import ModuleType
from typing import Any, Callable

from . import dlpack, values
from .bodies import Body, default_streams
from .tensors import Memory, Tensor, TensorScope


class CallServer:
    def __init__(self) -> None:
        self._parse = values.parser(self._untag)
        self._loans: list[TensorScope] = []
        self._requests: dict[str, Callable[..., object]] = {
            "greet": lambda: None,
            "import": importlib.import_module,
            "load": _load,
            "get": getattr,
            "call": lambda target, name, arguments: getattr(target, name)(*arguments),
            "prepare": lambda target, name, *options: Body(getattr(target, name), *options),
            "export": dlpack.export,
        }

    def _untag(self, tag: dict[str, Any]) -> Any:
        if "loan" not in tag:
            return values.untag(tag)
        description, is_writable, device, stream = tag["loan"]
        self._loans.append(TensorScope(device, stream))
        return Tensor(Memory(*description), self._loans[-1], is_writable)

    def serve(self, request: bytes) -> object:
        kind, *arguments = self._parse(request)
        if kind == "drop":
            del values.objects[arguments[0]]
            return None
        try:
            return self._requests[kind](*arguments)
        finally:
            default_streams.may_have_work()
            while self._loans:
                self._loans.pop().end()


def _load(path: str) -> ModuleType:
    """Imports a file once. As for a script, the files beside it can be imported by name."""
    folder, file = os.path.split(path)
    name = os.path.splitext(file)[0]
    for key in (name, path):
        if getattr(sys.modules.get(key), "__file__", None) == path:
            return sys.modules[key]
    if not os.path.isfile(path):
        raise FileNotFoundError(f"there is no file {path}")

    # The module must not take the name of another one, whether or not that one is imported yet.
    known = importlib.util.find_spec(name) if name.isidentifier() and name not in sys.modules else None
    is_taken = name in sys.modules or (known is not None and known.origin != path)
    spec = importlib.util.spec_from_file_location(path if is_taken else name, path)
    if spec is None or spec.loader is None:
        raise ImportError(f"{path} is not a Python file")
    if folder not in sys.path:
        sys.path.append(folder)

    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[spec.name]
        raise
    return module
