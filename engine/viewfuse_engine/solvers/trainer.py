"""The one training loop of the deep methods. The data stays on the device; the host hears of it once a round."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.optim.adamw import adamw

from viewfuse_engine.arrays import Floats, Matrix
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.placement.forward_pass import PIECE_VALUES
from viewfuse_engine.placement.networks import Layers
from viewfuse_engine.solvers import devices, threads

# Steps between two points of the curve.
ROUND = 20
# A round sets a record only if it gains this share on the last one.
GAIN = 1e-3
# The learning rate falls to 0 over this last share of the steps.
COOLING = 0.5

# From the rows of a batch, the terms of the loss by name. Their sum is minimised.
Loss = Callable[[Tensor], dict[str, Tensor]]


@dataclass(frozen=True)
class Schedule:
    batch_size: int
    learning_rate: float
    weight_decay: float
    patience: int


@dataclass(frozen=True)
class Check:
    """Runs after each round. Training stops when its value, not the loss, has stopped falling."""

    name: str
    measure: Callable[[], float]
    # Whether to end with the weights of the round in which it was least.
    keep_best: bool = False


class Trainer:
    """`x` and `present` are as in `placement.networks`. Everything random comes from the seed."""

    def __init__(
        self, x: Floats, present: Floats, schedule: Schedule, seed: int, device: str, monitor: Monitor
    ) -> None:
        self.device = device
        self.x, self.present = self.put(x), self.put(present)
        self.n_views, self.n, self.width = x.shape
        self.rng = np.random.default_rng(seed)
        self._generator = torch.Generator(device).manual_seed(seed)
        self._schedule = schedule
        self._monitor = monitor

    def put(self, array: Matrix) -> Tensor:
        return devices.put(array, self.device)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self._generator, device=self.device)

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self._generator, device=self.device)

    def weights(self, *shape: int, spread: float) -> Tensor:
        return (self.normal(*shape) * spread).requires_grad_()

    def layers(self, *widths: int, shared: bool = False, gain: float = 1.0) -> Layers:
        """A new network for each view, or one for all. `gain` scales its first output."""
        lead = () if shared else (self.n_views,)
        shapes = list(pairwise(widths))
        gains = [1.0] * (len(shapes) - 1) + [gain]
        return Layers(
            [self.weights(*lead, a, b, spread=g * a**-0.5) for (a, b), g in zip(shapes, gains, strict=True)],
            [self.x.new_zeros((*lead, 1, b), requires_grad=True) for _, b in shapes],
        )

    def batch(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        return self.x.index_select(1, rows), self.present.index_select(1, rows)

    @torch.no_grad()
    def apply(self, function: Callable[[Tensor, Tensor], Tensor], *data: Tensor) -> Tensor:
        """A forward pass over all of `x` and `present`, which are the trainer's own unless given."""
        x, present = data or (self.x, self.present)
        values = PIECE_VALUES if self.device == "cpu" else 64 * PIECE_VALUES
        pieces = threads.slices(x.shape[1], values // x[:, 0].numel() + 64)
        with devices.threads_for(x.numel()):
            return torch.cat([function(x[:, rows], present[:, rows]) for rows in pieces], dim=1)

    def train(
        self,
        stage: str,
        model: object,
        loss: Loss,
        steps: int,
        check: Check | None = None,
        rows: Tensor | None = None,
        pace: float = 1.0,
    ) -> None:
        """Adam on the trainable tensors in `model`, for at most `steps` batches of `rows` (all, by default).

        `pace` multiplies the learning rate.
        """
        schedule, monitor, tensors = self._schedule, self._monitor, devices.trainable(model)
        optimiser = _Adam(tensors, schedule.weight_decay)
        batches = self._batches(torch.arange(self.n, device=self.device) if rows is None else rows)
        work = min(schedule.batch_size, self.n) * sum(tensor.numel() for tensor in tensors)
        record, waited, best = math.inf, 0, None
        monitor.curve.converged = False
        for span in threads.slices(steps, min(ROUND, -(-steps // 2))):
            values = []
            for step in range(span.start, span.stop):
                monitor.tick(stage, step / steps)
                with devices.threads_for(work):
                    terms = loss(next(batches))
                    stacked = torch.stack(list(terms.values()))
                    optimiser.step(
                        stacked.sum(), pace * schedule.learning_rate * min(1, (1 - step / steps) / COOLING)
                    )
                values.append(stacked.detach())
            series = dict(zip(terms, torch.stack(values).mean(0).tolist(), strict=True))
            watched = total = sum(series.values())
            if check:
                with torch.no_grad(), devices.threads_for(work):
                    watched = series[check.name] = check.measure()
            self._report(total, series)
            waited += 1
            if watched + GAIN * abs(watched) < record:
                record, waited = watched, 0
                best = [tensor.detach().clone() for tensor in tensors] if check and check.keep_best else None
            if waited >= schedule.patience or not math.isfinite(total):
                monitor.curve.converged = True
                break
        if best:
            _restore(tensors, best)

    def _batches(self, rows: Tensor) -> Iterator[Tensor]:
        """All of one size, as losses that compare a batch's samples depend on it."""
        size = min(self._schedule.batch_size, len(rows))
        while True:
            order = rows[torch.randperm(len(rows), generator=self._generator, device=self.device)]
            yield from order[: len(rows) // size * size].view(-1, size)

    def _report(self, total: float, series: dict[str, float]) -> None:
        """A term is 0 in the stages that lack it, so that every series is as long as the curve."""
        curve = self._monitor.curve
        for name in series:
            curve.series.setdefault(name, [0.0] * len(curve.values))
        self._monitor.step(total, **dict.fromkeys(curve.series, 0.0) | series)


class _Adam:
    """Torch's AdamW as a function, as its `Optimizer` class spends a second importing a compiler."""

    def __init__(self, tensors: list[Tensor], weight_decay: float) -> None:
        self._tensors, self._weight_decay = tensors, weight_decay
        self._means, self._squares = ([torch.zeros_like(tensor) for tensor in tensors] for _ in range(2))
        self._steps = [tensor.new_zeros(()) for tensor in tensors]

    def step(self, loss: Tensor, rate: float) -> None:
        gradients = [gradient.contiguous() for gradient in torch.autograd.grad(loss, self._tensors)]
        with torch.no_grad():
            adamw(
                self._tensors, gradients, self._means, self._squares, [], self._steps, fused=True, amsgrad=False,
                beta1=0.9, beta2=0.99, lr=rate, weight_decay=self._weight_decay, eps=1e-8, maximize=False,
            )  # fmt: skip


def _restore(tensors: Sequence[Tensor], values: Sequence[Tensor]) -> None:
    for tensor, value in zip(tensors, values, strict=True):
        tensor.detach().copy_(value)
