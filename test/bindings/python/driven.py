"""Bodies that call the driver themselves, so that they can be captured with no framework."""

import ctypes
import sys
import threading
import weakref

import numpy

driver = watched = None
calls = []
entered, opened = threading.Event(), threading.Event()


def reset(path):
    global driver
    driver = ctypes.CDLL(path)
    calls.clear()
    entered.clear()
    opened.clear()


def cu(name, *arguments):
    result = getattr(driver, name)(*(ctypes.c_void_p(a) if isinstance(a, int) else a for a in arguments))
    if result != 0:
        raise RuntimeError(f"{name} gave {result}")


def is_capturing(task):
    status = ctypes.c_int()
    cu("cuStreamIsCapturing", task.stream, ctypes.byref(status))
    return status.value != 0


def note(task, *tensors):
    calls.append({"isCapture": is_capturing(task), "pointers": [tensor.pointer for tensor in tensors]})


def kinds():
    return "".join("c" if call["isCapture"] else "e" for call in calls)


def live(*names):
    """How many objects of each kind the simulator has."""
    return [driver.execplaceSimulatorLive(name.encode()) for name in names]


def words(tensor):
    return int(numpy.prod(tensor.shape))


def copy(source, target, *, task):
    note(task, source, target)
    if words(target):
        cu("cuMemcpyAsync", target.pointer, source.pointer, 4 * words(target), task.stream)


def fill(target, word, *, task):
    note(task, target)
    cu("cuMemsetD32Async", target.pointer, word, words(target), task.stream)


def mark(source, target, word, *, task):
    """Changes the target's first word, and then its last to the source's first."""
    note(task, source, target)
    cu("cuMemsetD32Async", target.pointer, word, 1, task.stream)
    cu("cuMemcpyAsync", target.pointer + 4 * words(target) - 4, source.pointer, 4, task.stream)


def shift(target, word, *, task):
    """Moves each word up by one, the last first, and then sets the first. Any other order loses a word."""
    note(task, target)
    for index in reversed(range(1, words(target))):
        cu("cuMemcpyAsync", target.pointer + 4 * index, target.pointer + 4 * index - 4, 4, task.stream)
    cu("cuMemsetD32Async", target.pointer, word, 1, task.stream)


def read_weights(target, address, *, task):
    cu("cuMemcpyAsync", target.pointer, address, 4, task.stream)


def write_weights(source, address, *, task):
    cu("cuMemcpyAsync", address, source.pointer, 4, task.stream)


def watched_word(value):
    global watched
    word = ctypes.c_uint(value)
    watched = weakref.ref(word)
    return word


def synchronize(target, *, task):
    fill(target, 1, task=task)
    cu("cuStreamSynchronize", task.stream)


def swallow(target, *, task):
    fill(target, 1, task=task)
    driver.cuStreamSynchronize(ctypes.c_void_p(task.stream))


def give_result(target, *, task):
    return 1.5


def use_other_stream(target, *, task):
    target.__dlpack__(stream=1)


def do_nothing(target, *, task):
    pass


def linger_in_capture(target, *, task):
    fill(target, 7, task=task)
    if is_capturing(task):
        entered.set()
        if not opened.wait(30):
            raise TimeoutError("The test never let the capture go on")


def allocate_and_wait(target, *, task):
    """Calls that a capture in CUDA's default mode would forbid on every thread."""
    pointer = ctypes.c_uint64()
    cu("cuMemAlloc_v2", ctypes.byref(pointer), 256)
    synchronize(target, task=task)
    cu("cuMemFree_v2", pointer.value)


def first_numbers_of_pools(count):
    pools = sys.modules["execplace_bridge.pools"]
    return [first for _ in range(count) for first, _ in pools.Pool(0)._torch_ids]


def fail_next_pool():
    pools = sys.modules["execplace_bridge.pools"]
    original = pools.Pool

    def fail(device):
        pools.Pool = original
        raise RuntimeError("the pool was refused")

    pools.Pool = fail


def evaluate(source):
    return eval(source)
