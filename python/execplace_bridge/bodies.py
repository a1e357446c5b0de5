"""Runs task bodies, on a place's Python thread. The addon makes the place's context current during each body."""

from __future__ import annotations

import importlib
import inspect
from dataclasses import dataclass
from typing import Any, Callable

from . import captures, frameworks, native, values
from .coroutines import complete
from .tensors import Memory, Tensor, TensorScope


@dataclass(frozen=True)
class Task:
    """The argument of a body's keyword-only parameter `task`. At the host place, every field is None."""

    stream: int | None = None
    context: int | None = None
    device: int | None = None
    sm_count: int | None = None

    def __cuda_stream__(self) -> tuple[int, int | None]:
        return 0, self.stream


class Body:
    def __init__(self, function: Callable[..., object], framework: str | None) -> None:
        if not callable(function):
            raise TypeError(f"a {type(function).__name__} cannot be called")
        if inspect.isasyncgenfunction(function) or inspect.isgeneratorfunction(function):
            raise TypeError("calling it would not run it: a body cannot be a generator")
        if framework is not None:
            importlib.import_module(framework)
        self.function = function
        self.framework = framework
        try:
            parameter = inspect.signature(function).parameters.get("task")
        except ValueError:  # many built-in functions have no signature
            parameter = None
        self.wants_task = parameter is not None and parameter.kind is parameter.KEYWORD_ONLY


class _DefaultStreams:
    """Counts the plain calls, since one that loads a model, say, may leave work on the default stream.

    When the count has changed, a body's stream first waits for the default stream.
    """

    calls = 0

    def may_have_work(self) -> None:
        self.calls += 1


default_streams = _DefaultStreams()


class _Stream:
    def __init__(self, place: Task, handle: int, device: int) -> None:
        self.task = Task(handle, place.context, device, place.sm_count)
        self._handle = handle
        self._device = device
        self._calls = 0
        self._imported = (False, False)
        self._setters: list[Callable[[], object]] = []

    def make_current(self) -> None:
        if self._calls != (calls := default_streams.calls):
            native.order_streams(native.LEGACY_STREAM, self._handle, self._device)
            self._calls = calls
        if self._imported != (imported := frameworks.imported()):
            self._setters = frameworks.stream_setters(self._handle, self._device)
            self._imported = imported
        for setter in self._setters:
            setter()


_ViewFactory = Callable[[], object]

_MAX_CACHED_REQUESTS = 4096


class BodyServer:
    def __init__(self) -> None:
        self._parse = values.parser(values.untag)
        self._place = Task()
        self._streams: dict[int, _Stream] = {}
        self._captures = captures.CaptureStreams(0, False, ())
        # By claim id: the block, and its view factory for each framework and access mode.
        self._known: dict[int, tuple[Memory, dict[tuple[str, bool], _ViewFactory]]] = {}
        # Parsed requests, since a loop sends the same ones again. Only those whose arguments are all framework tensors
        # are cached.
        self._request_cache: dict[bytes, tuple[int, _Stream | None, list[_ViewFactory]]] = {}

    def serve(self, request: bytes) -> object:
        if cached := self._request_cache.get(request):
            key, stream, factories = cached
            if stream:
                stream.make_current()
            return complete(values.objects[key].function(*[view() for view in factories]))

        kind, *arguments = self._parse(request)
        if kind in ("run", "warm", "capture"):
            return self._call(request, kind, *arguments)
        if kind == "open":
            return self._captures.open(*arguments)
        if kind == "close":
            self._captures.close(arguments)
            self._streams.pop(arguments[0], None)
        elif kind == "remember":
            self._known[arguments[0]] = Memory(*arguments), {}
        elif kind == "forget":
            self._request_cache.clear()
            del self._known[arguments[0]]
        elif kind == "settle":
            context, device, sm_count, is_green = arguments
            self._place = Task(None, context, device, sm_count)
            self._captures = captures.CaptureStreams(device, is_green, self._streams.keys())
        return None

    def close(self) -> None:
        if self._streams:
            self._captures.close(list(self._streams))

    def _call(
        self,
        request: bytes,
        kind: str,
        handle: int,
        tensors: list[tuple[Any, bool]],
        key: int,
        extras: list[object],
        keywords: dict[str, object] | None = None,
    ) -> object:
        body: Body = values.objects[key]
        task, stream = self._place, None
        if task.device is not None:
            stream = self._streams[handle] = self._streams.get(handle) or _Stream(task, handle, task.device)
            stream.make_current()
            task = stream.task

        # A simulated GPU's memory is the host's, so NumPy can work on it once the stream's earlier work is over.
        is_simulated = stream is not None and body.framework == "numpy"
        if is_simulated:
            native.synchronize(handle)
        scope = TensorScope(None, None) if is_simulated else TensorScope(task.device, task.stream)
        try:
            factories = [
                self._view_factory(claim, is_writable, body.framework, scope)
                for claim, is_writable in tensors
            ]
            named = {**(keywords or {}), **({"task": task} if body.wants_task else {})}

            def call() -> object:
                return complete(body.function(*[view() for view in factories], *extras, **named))

            if kind == "warm":
                captures.warm_up(call)
                return None
            if kind == "capture":
                has_empty_tensor = any(type(claim) is not int for claim, _ in tensors)
                return self._captures.capture(handle, call, (body, extras, keywords), has_empty_tensor)
            is_plain = body.framework and not (extras or named or is_simulated)
            if is_plain and len(self._request_cache) < _MAX_CACHED_REQUESTS:
                self._request_cache[request] = key, stream, factories
            return call()
        finally:
            scope.end()

    def _view_factory(
        self, claim: Any, is_writable: bool, framework: str | None, scope: TensorScope
    ) -> _ViewFactory:
        memory, factories = self._known[claim] if type(claim) is int else (Memory(*claim), {})
        if framework is None:
            return lambda: Tensor(memory, scope, is_writable)
        key = framework, is_writable and framework == "numpy"
        if key not in factories:
            factories[key] = frameworks.view_factory(framework, Tensor(memory, scope, is_writable))
        return factories[key]
