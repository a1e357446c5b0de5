"""The models of examples/urgent-model, with seeded inputs and a check of their outputs.

execplace's program imports this file too, so both time the very same functions on the same inputs.
"""

import functools
import importlib
import sys
from pathlib import Path
from typing import Any, Callable

import torch

sys.path.append(str(Path(__file__).parents[3] / "examples" / "urgent-model"))
models = importlib.import_module("models")

# Requests take these in turn. The count is odd, so buffers that take turns never get the same input twice running.
INPUTS = 5


class Workload:
    def __init__(self, infer: Callable[..., None], inputs: list[torch.Tensor], output_width: int) -> None:
        self.infer = infer
        self.inputs = inputs
        self.output_shape = (len(inputs[0]), output_width)

    def describe(self) -> dict[str, object]:
        first = self.inputs[0].numpy()
        inputs = [each.numpy().tobytes() for each in self.inputs]
        return {
            "dtype": first.dtype.name,
            "shape": first.shape,
            "outputShape": self.output_shape,
            "inputs": inputs,
        }

    def error_of(self, outputs: list[Any], by_row: bool = False) -> float:
        """The greatest distance of an input's output, a buffer of float32, from the eager model's.

        The unit is the least distance between the eager outputs of two inputs, so another request's answer has an
        error of at least 1. The error is not finite if an output is not, or if the model ignores its input.
        With `by_row`, each row of a batch counts as an input, and the outputs may be single rows.
        """
        expected = self._expected.view(-1, self.output_shape[1]) if by_row else self._expected
        found = torch.cat([torch.frombuffer(bytearray(output), dtype=torch.float32) for output in outputs])
        return float((found.view_as(expected) - expected).norm(dim=1).max() / torch.pdist(expected).min())

    @functools.cached_property
    def _expected(self) -> torch.Tensor:
        outputs = torch.empty(len(self.inputs), *self.output_shape, device="cuda")
        # cuDNN's search takes seconds on each new thread, and this run is not timed.
        was_searching, torch.backends.cudnn.benchmark = torch.backends.cudnn.benchmark, False
        for x, y in zip(self.inputs, outputs):
            self.infer(x.to("cuda"), y)
        torch.backends.cudnn.benchmark = was_searching
        return outputs.flatten(1).cpu()


@functools.cache
def workload(model: str, batch: int) -> Workload:
    draw = functools.partial(torch.randint, generator=torch.Generator().manual_seed(0))
    if model == "bert":
        config = models.bert.config
        texts = [draw(config.vocab_size, (batch, 128), dtype=torch.int32) for _ in range(INPUTS)]
        return Workload(models.embed, texts, config.hidden_size)
    # ResNet's pooling averages noise away, so the inputs also differ in brightness.
    images = [draw(256 * (i + 1) // INPUTS, (batch, 224, 224, 3), dtype=torch.uint8) for i in range(INPUTS)]
    return Workload(models.classify, images, models.resnet.fc.out_features)
