"""Auto-encoders whose codes are drawn towards their k-means centres."""

from typing import TYPE_CHECKING

from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.methods import on_codes, on_networks
from viewfuse_engine.methods.declaration import Fit, Method, Problem
from viewfuse_engine.methods.on_codes import Autoencoders, CodeParams
from viewfuse_engine.methods.restarts import Restarts

if TYPE_CHECKING:
    from torch import Tensor


class Params(CodeParams):
    clustering: float = Field(
        0.1,
        ge=0,
        le=1000,
        description="The weight of the codes' squared distance to their centres. With 0 it is k-means on the "
        "codes of plain auto-encoders.",
    )


def fit(problem: Problem, params: Params) -> Fit:
    nets = Autoencoders.pretrained(problem, params)
    trainer = nets.training.trainer
    restarts = Restarts.on(on_codes.on_host(trainer.apply(nets.standardised().encode)), problem, params)
    partition = restarts.best(problem)
    targets = trainer.put(partition.centres[partition.labels])

    def loss(rows: "Tensor") -> dict[str, "Tensor"]:
        codes, error = nets.passed(rows)
        distance = (on_codes.joined(codes) - targets[rows]).square().sum(1).mean() / len(codes)
        return {"reconstruction": error, "clustering": params.clustering * distance}

    def recluster() -> float:
        nonlocal partition, targets
        codes, before = on_codes.on_host(trainer.apply(nets.standardised().encode)), partition
        partition = solvers.lloyd.refine(codes, solvers.centres.means(codes, before.labels, before.centres))
        targets = trainer.put(partition.centres[partition.labels])
        return float((partition.labels != before.labels).mean())

    if params.clustering:
        check = solvers.trainer.Check("labels changed", recluster)
        trainer.train(
            "training", [nets.encoders, nets.decoders], loss, params.steps, check, pace=on_codes.PACE
        )
    return nets.training.labelled(
        nets.standardised(), {"dimensions": nets.width}, (restarts, partition.centres)
    )


METHOD = Method(
    id="ae-kmeans",
    family="deep",
    summary="An auto-encoder for each view, trained in turn with k-means on their joined codes. The paper has one "
    "view; here the views share one assignment, pre-training adds noise, and the codes are standardised.",
    reference="Song, Liu, Huang, Wang and Tan, Auto-encoder based data clustering, CIARP 2013",
    params=Params,
    capabilities=on_networks.capabilities(),
    recipe="embedded",
    fit=fit,
    memory=on_networks.memory,
)
