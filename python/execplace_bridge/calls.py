"""Serves the requests to Python's main thread, which are all requests except those for task bodies."""

from __future__ import annotations

import importlib
from typing import Any, Callable

from . import adoption, files, values
from .bodies import Body, default_streams
from .coroutines import complete
from .tensors import Memory, Tensor, TensorScope


class CallServer:
    def __init__(self) -> None:
        self._parse = values.parser(self._untag)
        self._loans: list[TensorScope] = []
        self._missing: list[ImportError] = []
        self._requests: dict[str, Callable[..., object]] = {
            "greet": lambda: None,
            "import": importlib.import_module,
            "load": files.load,
            "get": getattr,
            "call": _call,
            "prepare": lambda target, name, *options: Body(getattr(target, name), *options),
            "export": adoption.export,
        }

    def _untag(self, tag: dict[str, Any]) -> Any:
        if "loan" not in tag:
            try:
                return values.untag(tag)
            except ImportError as error:
                # Parsing goes on, since a loan's claim is released only by the tensor that is made of it.
                self._missing.append(error)
                return None
        description, is_writable, device, stream = tag["loan"]
        self._loans.append(TensorScope(device, stream))
        return Tensor(Memory(*description), self._loans[-1], is_writable)

    def serve(self, request: bytes) -> object:
        kind, *arguments = self._parse(request)
        if kind == "drop":
            del values.objects[arguments[0]]
            return None
        try:
            if self._missing:
                raise self._missing[0]
            return self._requests[kind](*arguments)
        finally:
            self._missing.clear()
            default_streams.may_have_work()
            while self._loans:
                self._loans.pop().end()


def _call(
    target: object, name: str, arguments: list[object], keywords: dict[str, object] | None = None
) -> object:
    return complete(getattr(target, name)(*arguments, **(keywords or {})))
