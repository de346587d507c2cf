"""Incomplete views: each is encoded on the samples it has, and all the codes share one non-negative factor."""

from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.methods import on_networks
from viewfuse_engine.methods.declaration import Fit, Method, Problem
from viewfuse_engine.methods.on_networks import (
    NetworkParams,
    PretrainSteps,
    Reconstruction,
    Smoothness,
    Steps,
    Training,
    reconstruction_error,
)
from viewfuse_engine.placement.networks import TINY, FactoredCodes

if TYPE_CHECKING:
    from torch import Tensor

SWEEPS_A_ROUND = 5
FOLD_IN_STEPS = 20


class Params(NetworkParams):
    pretrain_steps: PretrainSteps = 100
    steps: Steps = 200
    smoothness: Smoothness = 1.0
    reconstruction: Reconstruction = 1.0
    rank: int | None = Field(None, ge=1, le=2048, description="Of the shared factor; k by default.")


def fit(problem: Problem, params: Params) -> Fit:
    training, width = Training.of(problem, params), params.dimensions or 4 * problem.k
    trainer, present = training.trainer, training.trainer.present
    rank = min(params.rank or problem.k, trainer.n)
    encoders, decoders = training.encoders(params.hidden, width), training.decoders(params.hidden, width)
    graphs = [training.neighbour_graph(view.data, view.rows) for view in training.views]
    graph = trainer.put(sum(map(solvers.graphs.normalised, graphs)))

    def passed(rows: "Tensor") -> tuple["Tensor", "Tensor", "Tensor"]:
        x, has = trainer.batch(rows)
        codes = _unit_size(encoders(training.noisy(x, params.noise)).relu(), has)
        error = reconstruction_error(decoders(codes * width**0.5), x, has)
        return codes, has, params.reconstruction * error

    def all_codes() -> "Tensor":
        return trainer.apply(lambda x, has: encoders(x).relu() * has)

    model = [encoders, decoders]
    trainer.train(
        "pre-training", model, lambda rows: {"reconstruction": passed(rows)[2]}, params.pretrain_steps
    )
    w = trainer.put(np.eye(rank)[training.first_labels(trainer.x, present, rank)] + 0.1 / rank)
    bases = w.T @ _unit_size(all_codes(), present) / w.sum(0)[:, None] + TINY

    def factorize() -> float:
        """Multiplicative steps on both factors. Gives the graph term and the error of the factorization."""
        nonlocal w, bases
        codes = _unit_size(all_codes(), present)
        for _ in range(SWEEPS_A_ROUND):
            bases = bases * (w.T @ codes) / ((w * present).mT @ w @ bases + TINY) + TINY
            # Bases of a fixed size, or the graph term would be escaped by shrinking w.
            sizes = bases.square().sum(-1).mean(0).sqrt()
            bases, w = bases / sizes[:, None], w * sizes
            pull = (codes @ bases.mT).sum(0) + params.smoothness * (graph @ w)
            push = ((w @ (bases @ bases.mT) + params.smoothness * w) * present).sum(0)
            w = w * pull / (push + TINY) + TINY
        roughness = (w * (w * present.sum(0) - graph @ w)).sum() / present.sum()
        return (
            solvers.losses.squared_error(w @ bases, codes, present) + params.smoothness * roughness
        ).item()

    def loss(rows: "Tensor") -> dict[str, "Tensor"]:
        codes, has, error = passed(rows)
        return {
            "reconstruction": error,
            "coupling": solvers.losses.squared_error(codes, w[rows] @ bases, has),
        }

    factorize()
    trainer.train("training", model, loss, params.steps, solvers.trainer.Check("factorization", factorize))
    layers = encoders.then(0, _unit_factor(all_codes(), present) * trainer.put(np.eye(width)))
    return training.labelled(FactoredCodes(layers, bases, FOLD_IN_STEPS), {"dimensions": width, "rank": rank})


def _unit_factor(codes: "Tensor", present: "Tensor") -> "Tensor":
    return (solvers.losses.mean_over_present(codes.square(), present) + 1e-8).rsqrt()[:, None, None]


def _unit_size(codes: "Tensor", present: "Tensor") -> "Tensor":
    """A mean squared length of 1 in each view, or codes of 0 would factorize best."""
    return codes * _unit_factor(codes, present)


METHOD = Method(
    id="dimc",
    family="deep",
    summary="For incomplete views: each has an auto-encoder, and their codes are factorized with one shared factor "
    "that is smooth on the views' neighbour graphs. It follows the paper's description, but the exact terms are "
    "Viewfuse's. Every sample is labelled by k-means on its coefficients under the final networks and bases.",
    reference="After Zhao, Chen, Yang, Wang and Leung, Incomplete multi-view clustering via deep semantic mapping, "
    "Neurocomputing 2018",
    params=Params,
    capabilities=on_networks.capabilities(missing_views=True),
    recipe="embedded",
    fit=fit,
    memory=on_networks.memory,
)
