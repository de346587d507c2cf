"""What the deep methods share: their parameters, the way into a network, and the labelling of its codes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Ints, Matrix
from viewfuse_engine.methods import on_devices
from viewfuse_engine.methods.declaration import Capabilities, CurveKind, Fit, Problem, Shape, Table, Weights
from viewfuse_engine.methods.on_devices import SampleParams
from viewfuse_engine.methods.parts import fixed_weights
from viewfuse_engine.methods.restarts import Restarts
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.placement.forward_pass import ForwardPass, Inlet, Intake
from viewfuse_engine.placement.networks import Encoder, Layers
from viewfuse_engine.placement.rule import chunks
from viewfuse_engine.prepare.prepared import Prepared

if TYPE_CHECKING:
    from torch import Tensor

# The total variance at which a view enters a network.
VARIANCE = 32.0
NEIGHBOURS = 10

Steps = Annotated[int, Field(ge=2, le=10_000_000, description="The most training steps, each on one batch.")]
PretrainSteps = Annotated[
    int, Field(ge=2, le=10_000_000, description="The most steps that first train on reconstruction alone.")
]
BatchSize = Annotated[int, Field(ge=8, le=65_536, description="Samples in one training step.")]
LearningRate = Annotated[
    float, Field(gt=0, le=1, description="Of Adam. It falls to 0 over the second half of the steps.")
]
WeightDecay = Annotated[
    float, Field(ge=0, le=10, description="Each step shrinks the weights by this times the learning rate.")
]
Hidden = Annotated[
    list[Annotated[int, Field(ge=1, le=8192)]],
    Field(max_length=8, description="The widths of an encoder's hidden layers. A decoder mirrors them."),
]
SomeHidden = Annotated[Hidden, Field(min_length=1)]
Dimensions = Annotated[
    int | None, Field(ge=1, le=2048, description="The width of a code. By default it follows from k.")
]
Noise = Annotated[
    float,
    Field(
        ge=0, le=10, description="Gaussian noise on the inputs in training, as a share of a view's spread."
    ),
]
Dropout = Annotated[
    float,
    Field(ge=0, le=1, description="The chance that training hides a view, which must then be predicted."),
]
Temperature = Annotated[
    float, Field(ge=0.1, le=10, description="Of the match between samples. Lower tells single samples apart.")
]
Smoothness = Annotated[
    float, Field(ge=0, le=1000, description="The weight of the differences between neighbours' codes.")
]
Reconstruction = Annotated[float, Field(ge=0, le=1000, description="The weight of the reconstruction error.")]


class TrainingParams(SampleParams):
    batch_size: BatchSize = 128
    learning_rate: LearningRate = 0.005
    weight_decay: WeightDecay = 0.1
    patience: int = Field(
        5, ge=1, le=1_000_000, description="Stop after this many rounds of 20 steps that beat no earlier one."
    )


class NetworkParams(TrainingParams):
    hidden: Hidden = [128, 64]  # noqa: RUF012  (pydantic copies a default)
    dimensions: Dimensions = None
    noise: Noise = 0.5


@dataclass(frozen=True, eq=False)
class Training:
    """A trainer on the samples that are fitted, and the way from its encoder to a result."""

    problem: Problem
    params: TrainingParams
    # Of the samples that are fitted.
    views: list[Prepared]
    intake: Intake
    trainer: "solvers.trainer.Trainer"
    # By view and column: the spread that noise of the view's own total variance would have.
    spreads: "Tensor"

    @classmethod
    def of(
        cls,
        problem: Problem,
        params: TrainingParams,
        inlet: on_devices.InletFit | None = None,
        width: int = 0,
    ) -> "Training":
        views, n = on_devices.sample(problem, params)
        inlets = [(inlet or _standard_inlet)(view, problem.monitor) for view in views]
        intake = Intake(inlets, max(width, *(len(inlet.origin) for inlet in inlets)))
        schedule = solvers.trainer.Schedule(
            params.batch_size, params.learning_rate, params.weight_decay, params.patience
        )
        trainer = solvers.trainer.Trainer(
            *intake.stack(views, n), schedule, problem.seed, problem.device, problem.monitor
        )
        widths = np.array([len(inlet.origin) for inlet in inlets])[:, None, None]
        spreads = (np.arange(intake.width) < widths) * np.sqrt(VARIANCE / widths)
        return cls(problem, params, views, intake, trainer, trainer.put(spreads))

    def noisy(self, x: "Tensor", level: float) -> "Tensor":
        return x.addcmul(self.trainer.normal(*x.shape), self.spreads, value=level) if level else x

    def encoders(self, hidden: Sequence[int], code: int) -> Layers:
        return self.trainer.layers(self.intake.width, *hidden, code)

    def decoders(self, hidden: Sequence[int], code: int) -> Layers:
        return self.trainer.layers(code, *reversed(hidden), self.intake.width, gain=0.1)

    def neighbours(self, data: Matrix) -> "solvers.neighbours.Neighbours":
        count = min(NEIGHBOURS, max(1, data.shape[0] // self.problem.k - 1))
        return solvers.neighbours.among(data, count, self.problem.monitor)

    def neighbour_graph(self, data: Matrix, rows: Ints) -> Matrix:
        return solvers.graphs.on_all_samples(solvers.graphs.knn(self.neighbours(data)), rows, self.trainer.n)

    def first_labels(self, x: "Tensor", present: "Tensor", k: int) -> Ints:
        """k-means on the views, each at one variance, with its mean for a sample that lacks it."""
        mean = x.sum(1, keepdim=True) / present.sum(1, keepdim=True).clamp(min=1)
        joined = np.hstack(list(solvers.devices.fetch(solvers.losses.standardised((x - mean) * present))))
        return solvers.lloyd.kmeans(
            joined, k, self.problem.seed, self.params.n_init, monitor=self.problem.monitor
        ).labels

    def labelled(
        self,
        encoder: Encoder,
        used: dict[str, Any],
        start: tuple[Restarts, Floats] | None = None,
        weights: Weights | None = None,
        outputs: dict[str, Table] | None = None,
    ) -> Fit:
        """k-means on the codes, unless `start` gives the run that began the training and the centres it ended with."""
        problem, trainer = self.problem, self.trainer
        problem.monitor.tick("labelling")
        codes = on_devices.finite(solvers.devices.fetch(trainer.apply(encoder.encode)))
        embedding = np.hstack(list(codes))
        if start is None:
            restarts = Restarts.on(embedding, problem, self.params)
            start = restarts, restarts.best(problem).centres
        restarts, centres = start
        rule = ForwardPass(
            self.intake, solvers.devices.fetch(encoder), np.stack(np.hsplit(centres, len(codes)))
        )
        if trainer.n == problem.n:
            parts = [rule.nearest(codes, solvers.devices.fetch(trainer.present))]
        else:
            parts = []
            for chunk in chunks(problem.views, problem.n, problem.monitor):
                x, present = self.intake.stack(*chunk)
                encoded = trainer.apply(encoder.encode, trainer.put(x), trainer.put(present))
                parts.append(rule.nearest(solvers.devices.fetch(encoded), present))
        fit = Fit(
            np.concatenate([part.labels for part in parts]),
            weights or fixed_weights(problem),
            problem.monitor.curve,
            rule,
            np.concatenate([part.confidence for part in parts]),
            embedding if trainer.n == problem.n else None,
            outputs or {},
            used | {"sample_size": trainer.n, "batch_size": min(self.params.batch_size, trainer.n)},
        )
        return restarts.reported_in(fit)


def _standard_inlet(view: Prepared, monitor: Monitor) -> Inlet:
    return on_devices.centred(view, monitor, VARIANCE)


def reconstruction_error(output: "Tensor", x: "Tensor", present: "Tensor") -> "Tensor":
    """Predicting the mean scores 1, whatever a view's width."""
    return solvers.losses.squared_error(output, x, present) / VARIANCE


def capabilities(curve: str = "training loss", **others: Any) -> Capabilities:
    kind = CurveKind(name=curve, direction="decreasing", monotone=False)
    usual = {"kinds": ("features", "graph"), "confidence": True, "embedding": True, "curve": kind}
    return Capabilities(**usual | {"devices": on_devices.DEVICES} | others)


def memory(shape: Shape, params: TrainingParams, reduced: bool = True) -> int:
    """The stacked sample, the weights with Adam's copies, and one batch's layers."""
    code = getattr(params, "dimensions", None) or 4 * shape.k
    layers = [on_devices.widest(shape, reduced), *getattr(params, "hidden", ()), code]
    weights = 2 * sum(a * b for a, b in pairwise(layers))
    values = 5 * weights + 8 * min(params.batch_size, shape.n) * sum(layers)
    return on_devices.sample_bytes(shape, params, reduced) + 4 * len(shape.views) * values


def memory_unreduced(shape: Shape, params: TrainingParams) -> int:
    return memory(shape, params, reduced=False)


def memory_with_contrast(shape: Shape, params: TrainingParams) -> int:
    """Also every pair of a batch's samples, in a few forms."""
    return memory(shape, params) + 40 * len(shape.views) * min(params.batch_size, shape.n) ** 2
