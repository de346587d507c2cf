"""Co-trained spectral clustering: each view's graph is projected on the other views' embeddings."""

import math
from itertools import combinations

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Matrix
from viewfuse_engine.methods import on_graphs
from viewfuse_engine.methods.declaration import CurveKind, Fit, Method, Problem, Shape
from viewfuse_engine.methods.on_graphs import GraphParams
from viewfuse_engine.methods.parts import fixed_weights

# A projected degree can be near 0, which would hand its sample an eigenvector. This is a share of the mean.
LEAST_DEGREE = 0.1


class Params(GraphParams):
    width: float = Field(1.5, ge=1, le=10, description="Eigenvectors passed between the views, times k.")
    rounds: int = Field(5, ge=1, le=100, description="Rounds of co-training.")


def fit(problem: Problem, params: Params) -> Fit:
    graphs, monitor = on_graphs.graphs(problem, params), problem.monitor
    k = math.ceil(params.width * problem.k)
    embeddings = [solvers.eigen.top(affinity, k, monitor=monitor).vectors for affinity in graphs.affinities()]
    views = range(len(embeddings))

    def from_the_others(v: int) -> Floats:
        return retrained(graphs.similarities[v], np.hstack(embeddings[:v] + embeddings[v + 1 :]), k)

    for _ in range(params.rounds):
        work = float(problem.n * len(views) * (2 * k * len(views)) ** 2)
        embeddings = solvers.threads.each(from_the_others, views, work, monitor.tick)
        monitor.step(np.mean([np.square(u.T @ other).sum() / k for u, other in combinations(embeddings, 2)]))
    monitor.curve.converged = solvers.lloyd.settled(monitor.curve.values, 1e-2)
    vectors = np.hstack([solvers.rows.unit_rows(u[:, : problem.k]) for u in embeddings])
    return on_graphs.labelled(problem, params, vectors, fixed_weights(problem), monitor.curve, graphs.used)


def retrained(graph: Matrix, others: Floats, k: int) -> Floats:
    """The leading eigenvectors of T = (B B^T S + S B B^T) / 2 normalised by its degrees, with B = `others`.

    T = (B C^T + C B^T) / 2 for C = S B, so they lie in the span of [B C], and T is never formed.
    """
    image = solvers.eigen.operator(solvers.graphs.unit_degree(graph)).apply(others)
    degrees = np.abs(others @ image.sum(axis=0) + image @ others.sum(axis=0))
    scale = (np.maximum(degrees, LEAST_DEGREE * degrees.mean()) + 1e-12) ** -0.5
    both = np.hstack([others, image], dtype=np.float64) * scale[:, None]
    spread, axes = solvers.eigen.right_singular(both, both.shape[1])
    spread, axes = spread[spread > 1e-5 * spread[0]], axes[:, spread > 1e-5 * spread[0]]
    first, second = np.split(axes * spread, 2)
    rotation = np.linalg.eigh(first.T @ second + second.T @ first)[1][:, ::-1][:, :k]
    return (both @ (axes / spread @ rotation)).astype(np.float32)


def memory(shape: Shape, params: Params) -> int:
    return on_graphs.memory(shape, params) + 80 * shape.n * shape.k * len(shape.views)


METHOD = Method(
    id="cotrain-spectral",
    family="spectral",
    summary="Each round projects every view's graph on the other views' embeddings and embeds it again, in an exact "
    "low-rank form. It has no objective and labels the last round, where the authors pick one by the true labels.",
    reference="Kumar and Daume, A co-training approach for multi-view spectral clustering, ICML 2011",
    params=Params,
    capabilities=on_graphs.capabilities(
        min_views=2,
        curve=CurveKind(name="agreement of the embeddings", direction="increasing", monotone=False),
    ),
    recipe="graph",
    fit=fit,
    memory=memory,
    check=on_graphs.check,
)
