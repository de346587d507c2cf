"""What ae-kmeans and dec share: an auto-encoder for each view, and k-means on their joined codes to start from."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats
from viewfuse_engine.methods import on_devices
from viewfuse_engine.methods.declaration import Problem
from viewfuse_engine.methods.on_networks import (
    NetworkParams,
    PretrainSteps,
    Steps,
    Training,
    reconstruction_error,
)
from viewfuse_engine.placement.networks import Layers, ViewCodes

if TYPE_CHECKING:
    from torch import Tensor

# The share of the learning rate after pre-training. Faster, the encoders learn the first partition's mistakes.
PACE = 0.2


class CodeParams(NetworkParams):
    pretrain_steps: PretrainSteps = 200
    steps: Steps = 200


@dataclass(frozen=True, eq=False)
class Autoencoders:
    """The decoders read standardised codes."""

    training: Training
    encoders: Layers
    decoders: Layers

    @classmethod
    def pretrained(cls, problem: Problem, params: CodeParams) -> "Autoencoders":
        training, width = Training.of(problem, params), params.dimensions or max(10, problem.k)
        nets = training.encoders(params.hidden, width), training.decoders(params.hidden, width)
        made = cls(training, *nets)
        training.trainer.train(
            "pre-training",
            nets,
            lambda rows: {"reconstruction": made.passed(rows, params.noise)[1]},
            params.pretrain_steps,
        )
        return made

    @property
    def width(self) -> int:
        return self.decoders.weights[0].shape[1]

    def passed(self, rows: "Tensor", noise: float = 0.0) -> tuple["Tensor", "Tensor"]:
        """A batch's standardised codes, and its reconstruction error."""
        x, present = self.training.trainer.batch(rows)
        codes = solvers.losses.standardised(self.encoders(self.training.noisy(x, noise)))
        return codes, self.error(codes, x, present)

    def error(self, codes: "Tensor", x: "Tensor", present: "Tensor") -> "Tensor":
        return reconstruction_error(self.decoders(codes * self.width**0.5), x, present)

    def moments(self) -> tuple["Tensor", "Tensor"]:
        return solvers.losses.moments(self.training.trainer.apply(ViewCodes(self.encoders).encode))

    def rescaled(self, origin: "Tensor", factor: "Tensor") -> ViewCodes:
        return ViewCodes(self.encoders.then(origin, factor * self.training.trainer.put(np.eye(self.width))))

    def standardised(self) -> ViewCodes:
        """The encoders as they are now, with each view's codes centred and of total variance 1."""
        return self.rescaled(*self.moments())


def joined(codes: "Tensor") -> "Tensor":
    return codes.transpose(0, 1).flatten(1)


def on_host(codes: "Tensor") -> Floats:
    return on_devices.finite(solvers.devices.fetch(joined(codes)))
