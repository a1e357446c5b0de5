"""A CuPy body that marks each SM on which one of its blocks runs."""

from pathlib import Path

import cupy

SOURCE = Path(__file__).parents[2] / "examples" / "borrowed-partition" / "kernels.cu"

kernel = cupy.RawKernel(SOURCE.read_text(), "survey")


def survey(seen: cupy.ndarray) -> None:
    # Several times as many blocks as a whole H100 holds at once.
    kernel((2048,), (512,), (seen,))
