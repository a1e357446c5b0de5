"""cuda.core's part: it makes the green context, uses it before and after the borrow, and destroys it."""

from pathlib import Path

import cupy
from cuda import core

SOURCE = Path(__file__).with_name("kernels.cu").read_text()


class GreenContext:
    def __init__(self, sm_count: int) -> None:
        device = core.Device(0)
        device.set_current()
        groups, _ = device.resources.sm.split(core.SMResourceOptions(count=(sm_count,)))
        self._context = device.create_context(core.ContextOptions(resources=[groups[0]]))
        self._stream = self._context.create_stream()
        program = core.Program(SOURCE, "c++", core.ProgramOptions(arch=f"sm_{device.arch}"))
        self._survey = program.compile("cubin").get_kernel("survey")
        self.handle = int(self._context.handle)

    def survey(self) -> list[int]:
        """The SMs on which cuda.core's own launches run."""
        seen = cupy.zeros(256, cupy.uint8)
        cupy.cuda.get_current_stream().synchronize()
        core.launch(self._stream, core.LaunchConfig(grid=2048, block=512), self._survey, seen.data.ptr)
        self._stream.sync()
        return [int(sm) for sm in seen.get().nonzero()[0]]

    def close(self) -> None:
        self._stream.close()
        self._context.close()
