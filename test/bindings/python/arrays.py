"""What arrays.test.ts calls. It has stand-ins for PyTorch and CuPy, which need a real GPU."""

import contextlib
import ctypes
import sys
from types import SimpleNamespace

import numpy
from execplace_bridge import dlpack, native

has_dlpack_1 = numpy.lib.NumpyVersion(numpy.__version__) >= "2.2.5"
current_device = 0


def is_writable(*tensors):
    return [numpy.from_dlpack(tensor).flags.writeable for tensor in tensors]


def change_copy(tensor):
    copy = numpy.from_dlpack(tensor, copy=True)
    copy += 1
    return copy


def map_file(path):
    return numpy.memmap(path, "int32", "r")


@contextlib.contextmanager
def device_scope(device):
    global current_device
    before, current_device = current_device, device
    try:
        yield
    finally:
        current_device = before


class Array:
    """One int32, which `stream` produces. Like the frameworks' arrays, it is exported only on the current device."""

    def __init__(self, pointer, device_type, device, stream):
        self.pointer, self.device, self.stream = pointer, (device_type, device), stream

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, stream):
        if self.device[1] != current_device:
            raise BufferError("Its device is not the current one")
        native.order_streams(self.stream, stream, current_device)
        self.shape = (ctypes.c_int64 * 1)(1)
        self.tensor = dlpack._Tensor(self.pointer, *self.device, 1, 0, 32, 1, self.shape)
        types = ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
        new_capsule = ctypes.PYFUNCTYPE(*types)(("PyCapsule_New", ctypes.pythonapi))
        return new_capsule(ctypes.addressof(self.tensor), b"dltensor", None)


def install_frameworks():
    sys.modules["torch"] = SimpleNamespace(Tensor=torch, cuda=SimpleNamespace(device=device_scope))
    sys.modules["cupy"] = SimpleNamespace(ndarray=cupy, cuda=SimpleNamespace(Device=device_scope))


def remove_frameworks():
    del sys.modules["torch"], sys.modules["cupy"]


torch, cupy = type("Tensor", (Array,), {}), type("ndarray", (Array,), {})
