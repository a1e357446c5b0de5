"""Where a job runs: a thread of its own, on the whole device or in a green context that is never destroyed."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from cuda.bindings import driver


def _checked(result: tuple[Any, ...]) -> tuple[Any, ...]:
    if result[0] != driver.CUresult.CUDA_SUCCESS:
        raise RuntimeError(f"The driver answered {result[0]!r}")
    return result[1:]


class Device:
    def __init__(self) -> None:
        self.thread = ThreadPoolExecutor(1)

    def new_stream(self, priority: int) -> Any:
        return torch.cuda.Stream(priority=priority)


class GreenContext(Device):
    def __init__(self, device: Any, sms: Any) -> None:
        super().__init__()
        (description,) = _checked(driver.cuDevResourceGenerateDesc([sms], 1))
        flags = driver.CUgreenCtxCreate_flags.CU_GREEN_CTX_DEFAULT_STREAM
        (self._green,) = _checked(driver.cuGreenCtxCreate(description, device, flags))
        # The context is current on its thread, as in a body of execplace's, so cuBLAS and cuDNN see the same device.
        (context,) = _checked(driver.cuCtxFromGreenCtx(self._green))
        _checked(self.thread.submit(driver.cuCtxSetCurrent, context).result())

    def new_stream(self, priority: int) -> Any:
        flags = driver.CUstream_flags.CU_STREAM_NON_BLOCKING
        (stream,) = _checked(driver.cuGreenCtxStreamCreate(self._green, flags, priority))
        return torch.cuda.ExternalStream(int(stream))


def split(sm_count: int) -> tuple[GreenContext, GreenContext]:
    """That many SMs, and the rest."""
    # PyTorch creates its pool of streams when it is first asked for one, which must not be in a green context.
    torch.cuda.Stream()
    (device,) = _checked(driver.cuDeviceGet(0))
    (whole,) = _checked(
        driver.cuDeviceGetDevResource(device, driver.CUdevResourceType.CU_DEV_RESOURCE_TYPE_SM)
    )
    groups, _, rest = _checked(driver.cuDevSmResourceSplitByCount(1, whole, 0, sm_count))
    return GreenContext(device, groups[0]), GreenContext(device, rest)
