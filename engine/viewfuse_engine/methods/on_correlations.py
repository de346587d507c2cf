"""What dcca, dccae and dgcca share: training that stops on held-out samples, and a linear CCA to end with."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats
from viewfuse_engine.methods import on_devices
from viewfuse_engine.methods.declaration import Fit, Problem, Table
from viewfuse_engine.methods.on_networks import (
    BatchSize,
    Hidden,
    LearningRate,
    NetworkParams,
    Noise,
    Steps,
    Training,
    WeightDecay,
    reconstruction_error,
)
from viewfuse_engine.placement.networks import Layers, MeanCode, ViewCodes

if TYPE_CHECKING:
    from torch import Tensor

# Held-out samples for each dimension, below which their correlation is mostly chance.
FEWEST_HELD_OUT = 10
# The default budget is a step for this many rows of the views.
ROWS_A_STEP = 50

# From whitened outputs, `present`, and whether to take the time to be exact: each view's misfit, from 0 to 1.
Misfit = Callable[["Tensor", "Tensor", bool], "Tensor"]


class CorrelationParams(NetworkParams):
    steps: Steps | None = Field(
        None, description="The most training steps; by default from 100 to 400, growing with the data."
    )
    learning_rate: LearningRate = 0.02
    noise: Noise = 0.35
    batch_size: BatchSize = 256
    hidden: Hidden = [256]  # noqa: RUF012
    weight_decay: WeightDecay = 1.0
    held_out: float = Field(
        0.1,
        ge=0,
        le=0.5,
        description="The share of samples kept out of training, to stop it when they no longer gain. None are "
        "if that is under 10 for each dimension.",
    )


def pair_misfit(white: "Tensor", present: "Tensor", exact: bool) -> "Tensor":
    """1 less the mean canonical correlation."""
    return (1 - solvers.correlation.total(white) / white.shape[-1]).expand(2)


def fit(problem: Problem, params: CorrelationParams, misfit: Misfit, reconstruction: float = 0.0) -> Fit:
    training = Training.of(problem, params)
    trainer, width = training.trainer, params.dimensions or max(problem.k - 1, 2)
    encoders, decoders = training.encoders(params.hidden, width), training.decoders(params.hidden, width)
    count = int(params.held_out * trainer.n)
    count = count if count >= FEWEST_HELD_OUT * width else 0
    order = trainer.put(trainer.rng.permutation(trainer.n))
    judged = trainer.batch(order[: count or None])

    def loss(rows: "Tensor") -> dict[str, "Tensor"]:
        x, present = trainer.batch(rows)
        outputs = encoders(training.noisy(x, params.noise))
        terms = {"misfit": misfit(solvers.correlation.whitened(outputs, present), present, False).mean()}
        if reconstruction:
            terms["reconstruction"] = reconstruction * reconstruction_error(decoders(outputs), x, present)
        return terms

    def judge() -> "Tensor":
        outputs = trainer.apply(ViewCodes(encoders).encode, *judged)
        return misfit(solvers.correlation.whitened(outputs, judged[1]), judged[1], True)

    check = solvers.trainer.Check("held-out misfit", lambda: judge().mean().item(), keep_best=True)
    steps = params.steps or int(np.clip(trainer.n * trainer.n_views // ROWS_A_STEP, 100, 400))
    model = [encoders, decoders] if reconstruction else encoders
    trainer.train("training", model, loss, steps, check if count else None, order[count:])
    canonical, correlations = _canonical(training, encoders)
    outputs: dict[str, Table] = {
        "correlations": {"correlation": correlations},
        "misfits": {"view": [view.name for view in problem.views], "misfit": solvers.devices.fetch(judge())},
    }
    used = {"dimensions": width, "steps": steps, "held_out": count / trainer.n}
    return training.labelled(MeanCode(canonical), used, outputs=outputs)


def _canonical(training: Training, encoders: Layers) -> tuple[Layers, Floats]:
    """The encoders followed by a MAXVAR CCA of their outputs, and the mean correlation along each of its axes."""
    trainer = training.trainer
    outputs = on_devices.finite(solvers.devices.fetch(trainer.apply(ViewCodes(encoders).encode)))
    count, n, width = outputs.shape
    white, axes = np.zeros((n, count, width)), np.zeros((count, width, width))
    origins = np.zeros((count, 1, width))
    for v, view in enumerate(training.views):
        found = solvers.whitening.whiten(outputs[v, view.rows], width, solvers.correlation.RIDGE)
        rank = found.axes.shape[1]
        white[view.rows, v, :rank], axes[v, :, :rank] = found.scores, found.axes
        origins[v] = outputs[v, view.rows].mean(axis=0)
    counts = solvers.devices.fetch(trainer.present).sum(axis=0)
    spread, directions = solvers.eigen.right_singular(white.reshape(n, -1) / np.sqrt(counts * n), width)
    # An axis that only one view has reaches `alone`, and one that they all agree on reaches 1.
    alone = 1 / count
    correlations = np.clip((spread**2 - alone) / (1 - alone), 0, 1)
    axes = axes @ directions.reshape(count, width, width) * np.maximum(correlations, 1e-3)
    return encoders.then(trainer.put(origins), trainer.put(axes)), correlations
