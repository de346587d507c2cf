"""The steps of NMF read as the layers of a network, whose last layers learn to predict hidden views."""

from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.errors import InputError
from viewfuse_engine.methods import on_devices, on_networks
from viewfuse_engine.methods.declaration import Fit, Method, Problem
from viewfuse_engine.methods.on_networks import (
    Dropout,
    LearningRate,
    Steps,
    Training,
    TrainingParams,
    WeightDecay,
)
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.placement.forward_pass import Inlet
from viewfuse_engine.placement.networks import TINY, PredictedProfile, UnfoldedNmf, kl_step
from viewfuse_engine.prepare.prepared import Prepared

if TYPE_CHECKING:
    from torch import Tensor

# The plain NMF that gives the first bases sees at most this many samples.
START_ROWS = 4096


class Params(TrainingParams):
    steps: Steps = 100
    learning_rate: LearningRate = 0.05
    weight_decay: WeightDecay = 0.0
    dimensions: int | None = Field(None, ge=2, le=2048, description="The number of bases; k by default.")
    layers: int = Field(10, ge=1, le=100, description="Steps of NMF that make up the network.")
    trained_layers: int = Field(2, ge=0, le=100, description="The last layers, which get bases of their own.")
    start_sweeps: int = Field(10, ge=0, le=10_000, description="Of the plain NMF that gives the first bases.")
    sparsity: float = Field(
        0.01, gt=0, le=100, description="The weight of the sum of a sample's coefficients."
    )
    dropout: Dropout = 1 / 3


def fit(problem: Problem, params: Params) -> Fit:
    training = Training.of(problem, params, _unit_mass)
    trainer, n_untied = training.trainer, min(params.trained_layers, params.layers)
    tied = _plain_bases(training, params, min(params.dimensions or problem.k, trainer.n))
    # Each basis is a softmax, which keeps it non-negative and of mass 1. The last are the output's.
    logits = [(tied + TINY).log().requires_grad_() for _ in range(n_untied + 1)]

    def network() -> UnfoldedNmf:
        untied = [layer.softmax(-1) for layer in logits[:-1]]
        return UnfoldedNmf(tied, params.layers - n_untied, untied, params.sparsity)

    def loss(rows: "Tensor") -> dict[str, "Tensor"]:
        x, present = trainer.batch(rows)
        shown = solvers.losses.shown(present, trainer.uniform(*present.shape), params.dropout)
        output = network().coefficients(x, shown) @ logits[-1].softmax(-1) + TINY
        divergence = x * ((x + TINY) / output).log() - x + output
        return {"divergence": solvers.losses.mean_over_present(divergence, present).mean()}

    trainer.train("training", logits, loss, params.steps)
    return training.labelled(
        _profile(training, network(), logits[-1].softmax(-1)), {"dimensions": tied.shape[1]}
    )


def _profile(training: Training, network: UnfoldedNmf, output: "Tensor") -> PredictedProfile:
    """Its axes give the chi-squared distance between predictions, in which every view has the same spread."""
    trainer = training.trainer
    shares, bases = solvers.devices.fetch([trainer.apply(network.shares)[0], output])
    origin = on_devices.finite(shares).mean(axis=0)
    profiles = bases / np.sqrt(origin @ bases + TINY)[:, None]
    covariance = (shares - origin).T @ (shares - origin) / len(shares)
    spreads = np.abs((covariance @ profiles * profiles).sum(axis=(1, 2), keepdims=True))
    scales, axes = solvers.eigen.right_singular(
        np.hstack(list(profiles / np.sqrt(spreads + TINY))).T, len(origin)
    )
    return PredictedProfile(network, trainer.put(origin), trainer.put(axes * scales))


def _unit_mass(view: Prepared, monitor: Monitor) -> Inlet:
    picker, values = on_devices.columns(view, monitor)
    if values.min() < 0:
        message = (
            f"View '{view.name}' has negative values, which deep-nmf cannot take. Leave its `prepare` out."
        )
        raise InputError("negative_values", message, view=view.name)
    mass = values.sum(dtype=np.float64) / len(values)
    return Inlet(picker, np.zeros(values.shape[1], np.float32), float(1 / mass) if mass > 1e-30 else 1.0)


def _plain_bases(training: Training, params: Params, rank: int) -> "Tensor":
    """Of an NMF with one set of coefficients for all views, begun from k-means."""
    trainer, problem = training.trainer, training.problem
    x, present = trainer.batch(trainer.put(trainer.rng.permutation(trainer.n)[: max(START_ROWS, rank)]))
    labels = training.first_labels(x, present, rank)
    w = trainer.put(np.eye(rank)[labels] + 0.01 / rank)
    bases = w.T @ x + TINY
    for _ in range(params.start_sweeps):
        problem.monitor.tick("factorizing")
        with solvers.devices.threads_for(x.numel() * rank):
            bases = bases / bases.sum(-1, keepdim=True)
            w = kl_step(w, x, present, bases, params.sparsity) + TINY
            bases = bases * (w.T @ (x / (w @ bases + TINY))) + TINY
    return bases / bases.sum(-1, keepdim=True)


METHOD = Method(
    id="deep-nmf",
    family="deep",
    summary="Unfolds the steps of a KL-divergence NMF into layers, and trains the last ones. The paper separates "
    "speech with supervision; here the layers learn to predict views that are hidden from them, and k-means runs "
    "on the predictions.",
    reference="Le Roux, Hershey and Weninger, Deep NMF for speech separation, ICASSP 2015",
    params=Params,
    capabilities=on_networks.capabilities("KL divergence", kinds=("features",), missing_views=True),
    recipe="non-negative",
    fit=fit,
    memory=on_networks.memory_unreduced,
)
