"""The two jobs, which are the same with and without execplace."""

import torch


class Model:
    """A perceptron with four square layers, and the one input that it is asked about."""

    def __init__(self, rows: int, width: int) -> None:
        self.weights = [self._random(width, width) * (2 / width) ** 0.5 for _ in range(4)]
        self.input = self._random(rows, width)
        self._expected = torch.empty_like(self.input, dtype=torch.float32)
        _forward(self.input.float(), self._expected, [weight.float() for weight in self.weights])
        torch.cuda.synchronize()

    @staticmethod
    def _random(rows: int, columns: int) -> torch.Tensor:
        return torch.randn(rows, columns, device="cuda", dtype=torch.bfloat16)

    def infer(self, x: torch.Tensor, y: torch.Tensor) -> None:
        _forward(x, y, self.weights)

    def error_of(self, y: torch.Tensor) -> float:
        """Relative to the same model in float32."""
        return float((y.float() - self._expected).norm() / self._expected.norm())


def _forward(x: torch.Tensor, y: torch.Tensor, weights: list[torch.Tensor]) -> None:
    for weight in weights[:-1]:
        x = torch.relu_(x @ weight)
    torch.mm(x, weights[-1], out=y)


torch.manual_seed(0)
urgent = Model(rows=8, width=1024)
batch = Model(rows=8192, width=8192)
