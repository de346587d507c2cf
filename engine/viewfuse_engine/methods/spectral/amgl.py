"""Auto-weighted multiple graph learning: minimise sum_v sqrt(tr(U^T L_v U)), which implies the view weights."""

from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.methods import on_graphs
from viewfuse_engine.methods.declaration import CurveKind, Fit, Method, Problem, Weights
from viewfuse_engine.methods.on_graphs import GRAPHS, GraphKind, GraphParams
from viewfuse_engine.methods.parts import SweepLimit, Tolerance

MEANING = (
    "Each view's coefficient in the summed Laplacian: the inverse root of how much the embedding cuts it."
)


class Params(GraphParams):
    graph: GraphKind = Field("adaptive", description=GRAPHS)
    max_iter: SweepLimit = 50
    tol: Tolerance = 1e-5


def fit(problem: Problem, params: Params) -> Fit:
    graphs, monitor = on_graphs.graphs(problem, params), problem.monitor
    vectors, learned = solvers.auto_weighted.embed(
        graphs.affinities(), problem.k, solvers.weighting.root, params.max_iter, params.tol, monitor
    )
    weights = Weights("learned", learned, MEANING)
    return on_graphs.labelled(problem, params, vectors, weights, monitor.curve, graphs.used)


METHOD = Method(
    id="amgl",
    family="spectral",
    summary="One spectral embedding of the views' graphs, whose weights follow from the objective with no "
    "parameter. Unlike the authors' code, it takes more than 5 neighbours and scales the rows before k-means.",
    reference="Nie, Li and Li, Parameter-free auto-weighted multiple graph learning, IJCAI 2016",
    params=Params,
    capabilities=on_graphs.capabilities(
        curve=CurveKind(name="sum of the roots of the cuts", direction="decreasing", monotone=True)
    ),
    recipe="graph",
    fit=fit,
    memory=on_graphs.memory,
    check=on_graphs.check,
)
