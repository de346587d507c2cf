"""One code for all the views, from which each is rebuilt even when it was hidden."""

from typing import TYPE_CHECKING

from viewfuse_engine import solvers
from viewfuse_engine.methods import on_networks
from viewfuse_engine.methods.declaration import Fit, Method, Problem
from viewfuse_engine.methods.on_networks import (
    Dropout,
    NetworkParams,
    SomeHidden,
    Steps,
    Training,
    reconstruction_error,
)
from viewfuse_engine.placement.networks import MeanCode

if TYPE_CHECKING:
    from torch import Tensor


class Params(NetworkParams):
    steps: Steps = 300
    hidden: SomeHidden = [128, 64]  # noqa: RUF012
    dropout: Dropout = 1 / 3


def fit(problem: Problem, params: Params) -> Fit:
    training, width = Training.of(problem, params), params.dimensions or max(10, problem.k)
    trainer = training.trainer
    encoder = MeanCode(
        training.encoders([], params.hidden[0]), trainer.layers(*params.hidden, width, shared=True)
    )
    decoders = training.decoders(params.hidden, width)

    def loss(rows: "Tensor") -> dict[str, "Tensor"]:
        x, present = trainer.batch(rows)
        shown = solvers.losses.shown(present, trainer.uniform(*present.shape), params.dropout)
        code = encoder.encode(training.noisy(x, params.noise), shown)
        return {"reconstruction": reconstruction_error(decoders(code), x, present)}

    def error_from(v: int) -> float:
        """Of the other views, rebuilt from view v alone."""
        x, present = trainer.batch(trainer.put(training.views[v].rows[:1024]))
        alone = present.new_zeros(present.shape)
        alone[v] = 1
        error = reconstruction_error(decoders(encoder.encode(x, alone)), x, present - alone)
        return error.item() * trainer.n_views / max(trainer.n_views - 1, 1)

    trainer.train("training", [encoder, decoders], loss, params.steps)
    names = [view.name for view in problem.views]
    table = {"view": names, "error_of_the_others": [error_from(v) for v in range(len(names))]}
    return training.labelled(encoder, {"dimensions": width}, outputs={"cross_prediction": table})


METHOD = Method(
    id="shared-ae",
    family="deep",
    summary="One auto-encoder whose code pools whichever views a sample has. Training hides views at random and "
    "rebuilds them from the rest. The paper learns features; k-means on the code is added here.",
    reference="Ngiam, Khosla, Kim, Nam, Lee and Ng, Multimodal deep learning, ICML 2011",
    params=Params,
    capabilities=on_networks.capabilities(missing_views=True),
    recipe="embedded",
    fit=fit,
    memory=on_networks.memory,
)
