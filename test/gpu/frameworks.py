"""What the tests with the real frameworks call."""

import cupy
import torch
from cuda import core
from cuda.bindings import driver

CYCLES = 100_000_000  # about 50 ms

sleep_kernel = cupy.RawKernel(
    """extern "C" __global__ void sleep(long long cycles) {
      for (const long long start = clock64(); clock64() - start < cycles;) {}
    }""",
    "sleep",
)
kept = []


def dawdle(framework):
    torch.cuda._sleep(CYCLES) if framework == "torch" else sleep_kernel((1,), (1,), (CYCLES,))


def whereabouts(x, *, task):
    """Both frameworks then launch something. CuPy's first calls on a thread make the primary context current."""
    streams = [torch.cuda.current_stream().cuda_stream, cupy.cuda.get_current_stream().ptr]
    state = [int(driver.cuCtxGetCurrent()[1]), [stream == task.stream for stream in streams]]
    (torch.ones(64, 64, device="cuda") @ torch.ones(64, 64, device="cuda")).sum()
    (cupy.ones((64, 64)) @ cupy.ones((64, 64))).sum()
    pointers = [
        torch.from_dlpack(x).data_ptr(),
        torch.as_tensor(x, device="cuda").data_ptr(),
        cupy.from_dlpack(x).data.ptr,
        cupy.asarray(x).data.ptr,
    ]
    return [state, pointers]


def use_temporary(x, y, framework):
    temporary = x + 1
    dawdle(framework)
    y[...] = temporary
    del temporary
    kept.append(x * 0 - 1)


def allocate(framework):
    module = torch if framework == "torch" else cupy
    options = {"device": "cuda"} if framework == "torch" else {}
    kept.extend(module.full((256,), -2, dtype=module.int32, **options) for _ in range(8))


def describe(x):
    return [str(x.dtype), list(x.shape), float(x.sum())]


def square(x, y, framework):
    (torch.mm if framework == "torch" else cupy.matmul)(x, x, out=y)


def produce(framework):
    """Leaves slow work on a side stream that stays current."""
    if framework == "torch":
        torch.cuda.set_stream(torch.cuda.Stream())
        x = torch.zeros(1, dtype=torch.int32, device="cuda")
    else:
        kept.append(cupy.cuda.Stream(non_blocking=True))
        kept[-1].use()
        x = cupy.zeros(1, cupy.int32)
    dawdle(framework)
    x += 5
    return x


def current_stream(framework):
    return (
        torch.cuda.current_stream().cuda_stream
        if framework == "torch"
        else cupy.cuda.get_current_stream().ptr
    )


def consume(loan, framework):
    """Writes late, on the side stream."""
    x = (torch if framework == "torch" else cupy).from_dlpack(loan)
    dawdle(framework)
    x *= 2
    torch.cuda.set_stream(torch.cuda.default_stream())
    cupy.cuda.Stream.null.use()


def use_side_stream():
    with torch.cuda.stream(torch.cuda.Stream()):
        return torch.ones(4, device="cuda").sum().item()


def launch_with_core(x, *, task):
    device = core.Device()
    source = 'extern "C" __global__ void put(int* x) { *x = 9; }'
    module = core.Program(source, "c++", core.ProgramOptions(arch=f"sm_{device.arch}")).compile("cubin")
    kept.append(module)
    stream = core.Stream.from_handle(task.stream)
    core.launch(stream, core.LaunchConfig(grid=1, block=1), module.get_kernel("put"), x.pointer)


def overflow():
    torch.empty(2**50, device="cuda")
