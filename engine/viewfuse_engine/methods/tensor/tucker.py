"""The one subspace that keeps most of the views' graphs: of each, or of their best weighted sum."""

from typing import Literal

from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.methods import on_graphs
from viewfuse_engine.methods.declaration import CurveKind, Fit, Method, Problem, Weights
from viewfuse_engine.methods.on_devices import DEVICES
from viewfuse_engine.methods.on_graphs import GraphParams
from viewfuse_engine.methods.parts import SweepLimit, Tolerance, fixed_weights, sweeps

MEANING = "Each view's share in the sum of the graphs. It grows as the view agrees with the common subspace."


class Params(GraphParams):
    weights: Literal["equal", "learned"] = Field(
        "equal",
        description="Maximise the sum of the views' squared cores (the paper's MC-FR-OI), or the squared core of "
        "their weighted sum (MC-FR-MI).",
    )
    max_iter: SweepLimit = 100
    tol: Tolerance = 1e-5


def fit(problem: Problem, params: Params) -> Fit:
    graphs, monitor = on_graphs.graphs(problem, params), problem.monitor
    model = solvers.tucker.Decomposition(graphs.affinities(), problem.k, problem.device, monitor)
    for _ in sweeps(monitor, params.max_iter, params.tol):
        if params.weights == "equal":
            monitor.step(model.equal_step())
        else:
            model.weighted_step(model.weights()[0])
            monitor.step(model.weights()[1])
    learned = Weights("learned", model.weights()[0], MEANING)
    weights = fixed_weights(problem) if params.weights == "equal" else learned
    return on_graphs.labelled(problem, params, model.vectors, weights, monitor.curve, graphs.used)


METHOD = Method(
    id="tucker",
    family="tensor",
    summary="A Tucker model of the stacked graphs with one orthonormal factor for the samples, on which k-means "
    "runs. Each normalised graph is averaged with the identity, so that negative eigenvalues earn nothing.",
    reference="Liu, Ji, Glänzel and De Moor, Multiview partitioning via tensor methods, IEEE TKDE 2013",
    params=Params,
    capabilities=on_graphs.capabilities(
        curve=CurveKind(name="squared norm of the core", direction="increasing", monotone=True),
        devices=DEVICES,
    ),
    recipe="graph",
    fit=fit,
    memory=on_graphs.memory,
    check=on_graphs.check,
)
