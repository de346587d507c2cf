"""Multiview spectral embedding: minimise sum_v mu_v^gamma tr(U^T L_v U) over one embedding and the weights."""

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats
from viewfuse_engine.methods import on_graphs
from viewfuse_engine.methods.declaration import CurveKind, Fit, Method, Problem, Weights
from viewfuse_engine.methods.on_graphs import GraphParams
from viewfuse_engine.methods.parts import Floor, Gamma, SweepLimit, Tolerance

MEANING = (
    "Each view's coefficient in the summed Laplacian. It grows as the embedding cuts fewer of its links."
)


class Params(GraphParams):
    gamma: Gamma = 5.0
    floor: Floor = 0.5
    max_iter: SweepLimit = 50
    tol: Tolerance = 1e-5


def fit(problem: Problem, params: Params) -> Fit:
    def reweigh(cuts: Floats) -> tuple[Floats, float]:
        return solvers.weighting.power(cuts + params.floor, params.gamma)

    graphs, monitor = on_graphs.graphs(problem, params), problem.monitor
    vectors, learned = solvers.auto_weighted.embed(
        graphs.affinities(), problem.k, reweigh, params.max_iter, params.tol, monitor
    )
    weights = Weights("learned", learned, MEANING)
    return on_graphs.labelled(problem, params, vectors, weights, monitor.curve, graphs.used)


METHOD = Method(
    id="mse",
    family="spectral",
    summary="One spectral embedding of the views' graphs, with learned weights. Unlike the paper, it adds `floor` "
    "to each view's cut, so that the view easiest to cut cannot take all the weight, and it ends with k-means.",
    reference="Xia, Tao, Mei and Zhang, Multiview spectral embedding, IEEE TSMC-B 2010",
    params=Params,
    capabilities=on_graphs.capabilities(
        curve=CurveKind(name="weighted cut", direction="decreasing", monotone=True)
    ),
    recipe="graph",
    fit=fit,
    memory=on_graphs.memory,
    check=on_graphs.check,
)
