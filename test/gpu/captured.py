"""What the tests of capture with the real frameworks call."""

import ctypes
import os
import sys
import threading

import cupy
import torch
import triton
import triton.language as tl

torch.manual_seed(0)
WIDTH = 512
net = torch.nn.Sequential(
    torch.nn.Unflatten(1, (8, 8, 8)),
    torch.nn.Conv2d(8, 8, 3, padding=1),
    torch.nn.Flatten(),
    torch.nn.Linear(WIDTH, WIDTH),
    torch.nn.GELU(),
    torch.nn.Linear(WIDTH, WIDTH),
)
net = net.cuda().requires_grad_(False)
compiled = torch.compile(net)
entered, opened = threading.Event(), threading.Event()
kept = {}


def infer(x, y):
    y.copy_(net(x))


def infer_compiled(x, y):
    y.copy_(compiled(x))


@triton.jit
def _double(x, y, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + offsets, 2 * tl.load(x + offsets))


def double_in_triton(x, y):
    _double[(x.numel() // WIDTH,)](x, y, BLOCK=WIDTH)


def sort_in_cupy(x, y):
    y[...] = cupy.sort(x * 2 + 1, axis=1) - x.sum(axis=0)


def error_of(x, y, name):
    """Against the same function, called eagerly."""
    expected = torch.empty_like(y)
    globals()[name](*(map(cupy.from_dlpack, (x, expected)) if "cupy" in name else (x, expected)))
    return float((y - expected).norm() / expected.norm())


def update_weights():
    """Returns long before the update has run."""
    torch.cuda._sleep(100_000_000)
    net[-1].bias += 1


def train(x):
    """One step, whose backward pass runs on another thread."""
    weight = kept.setdefault("weight", torch.zeros(WIDTH, 1, device="cuda", requires_grad=True))
    (gradient,) = torch.autograd.grad((x @ weight).sum(), weight)
    with torch.no_grad():
        weight -= gradient


mark_kernel = cupy.RawKernel(
    """extern "C" __global__ void mark(unsigned char* seen) {
      unsigned sm;
      asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
      seen[sm] = 1;
      __nanosleep(20000);
    }""",
    "mark",
)


def mark_sms(seen):
    mark_kernel((1024,), (512,), (seen,))


def misbehave(x, y, source):
    infer(x, y)
    exec(source)


def use_jax(x, y):
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax.numpy

    torch.from_dlpack(y).copy_(torch.from_dlpack(jax.numpy.from_dlpack(x) + 1))


def use_much_memory(x, y):
    """Has 256 MiB of temporaries in each framework. The product's shape makes cuBLAS use its workspace."""
    tall = x.reshape(-1, 64).repeat(1024, 1).bfloat16()
    y[...] = (tall.T @ tall)[0, 0] + torch.zeros(2**26, device="cuda")[0]
    cupy.from_dlpack(y)[...] += cupy.zeros(2**26, "float32")[0]


def memory():
    """In MiB: what PyTorch has reserved, and what the device has in use."""
    free, total = torch.cuda.mem_get_info()
    return [torch.cuda.memory_reserved() >> 20, (total - free) >> 20]


def capture_own_graph():
    """Warms up on the stream that it captures, so the graph's workspace lies outside the graph's pool."""
    tall = torch.ones(2**16, 64, device="cuda", dtype=torch.bfloat16)
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        tall.T @ tall
    with torch.cuda.graph(graph, stream=stream):
        product = tall.T @ tall
    kept["own"] = graph, tall, product


def replay_own_graph():
    graph, _, product = kept["own"]
    graph.replay()
    return float(product[0, 0])


def linger_in_capture(x, y):
    infer(x, y)
    if torch.cuda.is_current_stream_capturing():
        entered.set()
        opened.wait(30)
    infer(x, y)


def work_eagerly(x, y):
    torch.empty(2**28, device="cuda")
    infer(x + 0 * torch.rand_like(x), y)
    torch.cuda.synchronize()
    return y.sum().item() + float(cupy.ones(2**24).sum())


def hog(address):
    """Holds the GIL, in calls to C, until JavaScript sets the word to 2."""
    word, sleep = ctypes.c_int.from_address(address), ctypes.PyDLL(None).usleep
    sys.setswitchinterval(60)
    word.value = 1
    for _ in range(20000):
        if word.value == 2:
            break
        sleep(1000)
    sys.setswitchinterval(0.005)
    return word.value


def evaluate(source):
    return eval(source)
