"""The task bodies. Nothing here names a stream or a context: the task's are current."""

from pathlib import Path
from typing import Any

import cupy
import numpy
import torch
from torch.cuda import jiterator

WIDTH = 2048
BLOCK = 256

torch.manual_seed(0)
hidden, output = (torch.nn.Linear(WIDTH, WIDTH, device="cuda").requires_grad_(False) for _ in range(2))

# PyTorch's own kernels do not tell where they ran, but it launches this one in the same way.
sm_of = jiterator._create_jit_fn(
    """template <typename T> T sm_of(T) {
      unsigned sm;
      asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
      return sm;
    }"""
)
rectify_kernel = cupy.RawKernel(Path(__file__).with_name("kernels.cu").read_text(), "rectify")


def infer(x: torch.Tensor, y: torch.Tensor, seen: torch.Tensor) -> None:
    torch.addmm(output.bias, torch.tanh(hidden(x)), output.weight.T, out=y)
    seen.index_fill_(0, sm_of(y).view(-1)[::BLOCK].long(), 1)


def rectify(y: cupy.ndarray, seen: cupy.ndarray) -> None:
    rectify_kernel((y.size // BLOCK,), (BLOCK,), (y, seen))


def error_of(y: Any) -> float:
    """The greatest difference, over some rows, from all three stages in float64 on the CPU."""
    rows = numpy.linspace(0, len(y) - 1, 8).astype(int)
    phase = (rows[:, None] * WIDTH + numpy.arange(WIDTH)) % 1021 / 1021
    terms = numpy.arange(1, 257)
    x = (numpy.sin(numpy.pi * phase[..., None] * terms) / terms).sum(-1)

    def apply(layer: torch.nn.Linear, values: Any) -> Any:
        return values @ layer.weight.double().cpu().numpy().T + layer.bias.double().cpu().numpy()

    logits = apply(output, numpy.tanh(apply(hidden, x)))
    expected = (1 / (1 + numpy.exp(0.5 + numpy.arange(64) - logits[..., None]))).sum(-1)
    return float(abs(y[rows] - expected).max())
