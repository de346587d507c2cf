"""Auto-encoders whose codes must tell, across views, which sample and which cluster they came from."""

from typing import TYPE_CHECKING

from viewfuse_engine import solvers
from viewfuse_engine.methods import on_networks
from viewfuse_engine.methods.declaration import Fit, Method, Problem
from viewfuse_engine.methods.on_networks import (
    NetworkParams,
    Reconstruction,
    Steps,
    Temperature,
    Training,
    reconstruction_error,
)
from viewfuse_engine.placement.networks import AlignedCodes

if TYPE_CHECKING:
    from torch import Tensor


class Params(NetworkParams):
    steps: Steps = 300
    temperature: Temperature = 0.5
    reconstruction: Reconstruction = 1.0


def fit(problem: Problem, params: Params) -> Fit:
    training, width = Training.of(problem, params), params.dimensions or max(32, problem.k)
    trainer = training.trainer
    encoders, decoders = training.encoders(params.hidden, width), training.decoders(params.hidden, width)
    heads = [trainer.layers(width, outputs, shared=True) for outputs in (width, problem.k)]

    def loss(rows: "Tensor") -> dict[str, "Tensor"]:
        x, present = trainer.batch(rows)
        codes, shift = (
            encoders(training.noisy(x, params.noise)),
            int(trainer.rng.integers(1, trainer.n_views)),
        )
        terms = solvers.losses.contrast(heads[0](codes), heads[1](codes), present, shift, params.temperature)
        return terms | {
            "reconstruction": params.reconstruction * reconstruction_error(decoders(codes), x, present)
        }

    trainer.train("training", [encoders, decoders, heads], loss, params.steps)
    return training.labelled(AlignedCodes(encoders), {"dimensions": width})


METHOD = Method(
    id="contrastive-mvc",
    family="deep",
    summary="An auto-encoder for each view, with shared heads that match the views' samples and clusters. After "
    "MFLVC, but in one stage, with missing views allowed, and labelled by k-means on the joined codes.",
    reference="Xu, Tang, Ren, Peng, Zhu and He, Multi-level feature learning for contrastive multi-view "
    "clustering, CVPR 2022",
    params=Params,
    capabilities=on_networks.capabilities(min_views=2, missing_views=True),
    recipe="embedded",
    fit=fit,
    memory=on_networks.memory_with_contrast,
)
