"""What the tests of the bridge call. It needs only NumPy, and the driver through ctypes."""

import ctypes
import sys
import threading
import time
import weakref

import numpy

kept = []
entered, opened = threading.Event(), threading.Event()
driver = None


def echo(*values):
    return values


def show(value):
    return ascii(value)


def evaluate(source):
    return eval(source)


def execute(source, *arrays):
    exec(source, globals(), {"arrays": arrays})


class Counter:
    alive = weakref.WeakSet()

    def __init__(self, start):
        self.value = start
        self.alive.add(self)

    def add(self, amount):
        self.value += amount
        return self.value


def make_array(dtype, shape):
    array = numpy.arange(numpy.prod(shape, dtype=int), dtype=dtype).reshape(shape)
    kept.append(weakref.ref(array))
    return array


def axpy(x, y, a):
    y += a * x
    return y.sum()


def describe(*tensors):
    arrays = [(numpy.asarray(tensor), numpy.from_dlpack(tensor)) for tensor in tensors]
    return [
        {
            "dtypes": [tensor.dtype, *(str(array.dtype) for array in pair)],
            "shapes": [tensor.shape, *(array.shape for array in pair)],
            "isShared": all(array.size == 0 or array.ctypes.data == tensor.pointer for array in pair),
            "isWritable": pair[0].flags.writeable,
            "values": pair[1].tolist(),
        }
        for tensor, pair in zip(tensors, arrays)
    ]


def inner():
    raise ValueError("no good")


def outer(*_):
    inner()


def linger(*_):
    """Blocks its thread, but not the others."""
    entered.set()
    if not opened.wait(30):
        raise TimeoutError("The test never let linger go")


def hog(address):
    """Holds the GIL, in a call to C, until JavaScript sets the word."""
    word = ctypes.c_int.from_address(address)
    sleep = ctypes.PyDLL(None).usleep
    sys.setswitchinterval(60)
    word.value = 1
    for _ in range(30000):
        if word.value == 2:
            break
        sleep(1000)
    sys.setswitchinterval(0.005)
    return word.value


def nap(*_):
    time.sleep(0.002)


def open_driver(path):
    global driver
    driver = ctypes.CDLL(path)


def cu(name, *arguments):
    result = getattr(driver, name)(*(ctypes.c_void_p(a) if isinstance(a, int) else a for a in arguments))
    assert result == 0, (name, result)


def output_of(name, *arguments):
    output = ctypes.c_uint64()
    cu(name, *arguments, ctypes.byref(output))
    return output.value


def context_of(stream):
    """CUDA 12.5 to 12.9 refuse a green context's stream in cuStreamGetCtx."""
    context = ctypes.c_uint64()
    if driver.cuStreamGetCtx(ctypes.c_void_p(stream), ctypes.byref(context)) != 0:
        cu("cuCtxFromGreenCtx", ctypes.byref(context), output_of("cuStreamGetGreenCtx", stream))
    return context.value


def whereabouts(*tensors, task):
    return {
        "contexts": [task.context, output_of("cuCtxGetCurrent"), context_of(task.stream)],
        "place": [task.device, task.sm_count],
        "thread": threading.get_ident(),
        "stream": task.__cuda_stream__()[1],
        "interfaces": [tensor.__cuda_array_interface__ for tensor in tensors],
        "devices": [tensor.__dlpack_device__() for tensor in tensors],
    }


def fill(x, word, *, task):
    cu("cuMemsetD32Async", x.pointer, word, 1, task.stream)


def copy(source, target, stream=None, *, task):
    """With a stream, it acts as a framework does that has another one current."""
    if stream is not None:
        source.__dlpack__(stream=stream)
    cu("cuMemcpyAsync", target.pointer, source.pointer, 4, stream or task.stream)


def visit(x):
    stream = ctypes.c_uint64()
    cu("cuStreamCreate", ctypes.byref(stream), 1)
    x.__dlpack__(stream=stream.value)
    is_busy = driver.cuStreamQuery(stream) != 0
    cu("cuStreamDestroy_v2", stream)
    entered.set()
    return "had to wait" if is_busy else "did not wait"
