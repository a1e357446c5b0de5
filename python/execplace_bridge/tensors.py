"""The scheduler's memory, as objects that any framework can import with no copy."""

from __future__ import annotations

from . import dlpack, native


class Memory:
    """One block. The scheduler does not reuse it until this object, and every capsule made from it, is gone."""

    __slots__ = ("claim", "pointer", "dtype", "shape")

    def __init__(self, claim: int, pointer: int, dtype: str, shape: list[int]) -> None:
        self.claim = claim
        self.pointer = pointer
        self.dtype = dtype
        self.shape = tuple(shape)

    def __del__(self) -> None:
        native.release(self.claim)


class TensorScope:
    """The task or call during which tensors are valid, and their stream. `device` is None on the host."""

    __slots__ = ("device", "stream", "is_over", "_default_streams")

    def __init__(self, device: int | None, stream: int | None) -> None:
        self.device = device
        # The array protocols forbid the handle 0, which here means the legacy stream, as 1 does.
        self.stream = native.LEGACY_STREAM if stream == 0 else stream
        self.is_over = False
        self._default_streams: tuple[int, ...] = ()

    def share_with(self, stream: int) -> None:
        """Makes a framework's own stream wait for the work on the tensors' stream."""
        if self.device is None or self.stream is None or stream == self.stream:
            return
        native.order_streams(self.stream, stream, self.device)
        # A framework that is first imported within a body works on a default stream, so end() makes the tensors' stream
        # wait for it. Any other stream may have been destroyed by then.
        if stream in (native.LEGACY_STREAM, native.PER_THREAD_STREAM):
            self._default_streams += (stream,)

    def end(self) -> None:
        self.is_over = True
        for default_stream in self._default_streams:
            native.order_streams(default_stream, self.stream or 0, self.device or 0)


class Tensor:
    """Row-major data. It speaks DLPack, and the CUDA array interface on a GPU or NumPy's on the host."""

    __slots__ = ("_memory", "_scope", "_is_writable")

    def __init__(self, memory: Memory, scope: TensorScope, is_writable: bool) -> None:
        self._memory = memory
        self._scope = scope
        self._is_writable = is_writable

    @property
    def pointer(self) -> int:
        return self._memory.pointer

    @property
    def dtype(self) -> str:
        return self._memory.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self._memory.shape

    def __dlpack_device__(self) -> tuple[int, int]:
        device = self._scope.device
        return (dlpack.CPU, 0) if device is None else (dlpack.CUDA, device)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        self._check_scope()
        device = self.__dlpack_device__()
        is_on_host = self._scope.device is None
        if (copy and not is_on_host) or (dl_device is not None and tuple(dl_device) != device):
            raise BufferError(f"{self} is not copied. Take it in where it is, and copy that")
        if stream != -1:
            self._scope.share_with(stream or native.LEGACY_STREAM)
        # On a GPU nothing is marked as read-only, since frameworks there have no such arrays and may refuse one.
        flags = dlpack.IS_COPIED if copy else dlpack.READ_ONLY if is_on_host and not self._is_writable else 0
        is_versioned = max_version is not None and max_version[0] >= 1
        claim = 0 if copy else self._memory.claim
        return dlpack.to_capsule(
            claim, self.pointer, self.dtype, self.shape, device, flags if is_versioned else None
        )

    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        if self._scope.device is None:
            raise AttributeError(f"{self} is on the host")
        if self.dtype == "bfloat16":
            raise AttributeError("The CUDA array interface has no bfloat16. Use DLPack")
        # PyTorch refuses an array that is marked as read-only.
        return {**self._interface(self.pointer, is_read_only=False), "stream": self._scope.stream}

    @property
    def __array_interface__(self) -> dict[str, object]:
        if self._scope.device is not None:
            raise TypeError(f"{self} is on a GPU, where NumPy cannot reach it")
        # NumPy takes a null pointer to mean that the data is in a buffer, so empty data gets a dummy address.
        return self._interface(self.pointer or id(self), is_read_only=not self._is_writable)

    def _interface(self, pointer: int, is_read_only: bool) -> dict[str, object]:
        self._check_scope()
        kind, bits = dlpack.split_dtype(self.dtype)
        letter = "u" if kind == "bfloat" else kind[0]
        return {
            "version": 3,
            "typestr": f"<{letter}{bits // 8}",
            "shape": self.shape,
            "data": (pointer, is_read_only),
        }

    def _check_scope(self) -> None:
        if self._scope.is_over:
            raise BufferError(f"{self} was valid only during its own task or call. Keep a copy instead")

    def __repr__(self) -> str:
        return f"<execplace tensor {self.dtype}{list(self.shape)}>"
