"""Each spectral method against a dense, literal form of its equations."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
import scipy.spatial

from tests.engine.methods.common import (
    ari,
    as_given,
    assert_same_geometry,
    block_graph,
    fit,
    leading,
    normalised,
    on_graphs,
    planted,
    rings,
    shares,
    unit,
    view,
)
from tests.engine.support import summarise
from viewfuse_engine.errors import InputError
from viewfuse_engine.methods.spectral import cotrain, rmsc
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.spec import FitSpec, plan

# Large enough for the iterative eigensolver.
TRUTH = np.arange(240) % 3
GRAPHS = [block_graph(TRUTH, inside, 0.05, seed) for seed, inside in enumerate((0.4, 0.25, 0.15))]
AFFINITIES = [normalised(graph) for graph in GRAPHS]


def laplacian(graph):
    """At a mean degree of 1."""
    return (np.diag(graph.sum(axis=1)) - graph) / graph.sum(axis=1).mean()


@pytest.mark.parametrize("method", ["concat-spectral", "average-graph"])
@pytest.mark.parametrize("cut", ["ncut", "ratiocut"])
@pytest.mark.parametrize("graph", ["knn", "adaptive", "epsilon"])
def test_rings(method, cut, graph):
    points, truth = rings()
    result = as_given([points, points[:, ::-1]], method, 2, graph=graph, cut=cut, n_neighbours=10)
    assert ari(result.labels, truth) == 1
    assert result.fit.curve.values == [pytest.approx(0, abs=1e-4)]


@pytest.mark.parametrize("cut", ["ncut", "ratiocut"])
def test_concat_spectral_on_the_full_graph(cut):
    blocks = [v.data for v in planted(240, spread=1.0)[0]]
    distances = scipy.spatial.distance.pdist(np.hstack(blocks))
    graph = np.exp(-(scipy.spatial.distance.squareform(distances) ** 2) / (2 * np.median(distances) ** 2))
    literal = np.eye(240) - normalised(graph) if cut == "ncut" else laplacian(graph)
    result = as_given(blocks, "concat-spectral", graph="full", cut=cut)
    found = result.fit.outputs["eigenvalues"]["eigenvalue"]
    np.testing.assert_allclose(found, np.linalg.eigvalsh(literal)[:3], atol=1e-3)


@pytest.mark.parametrize(
    ("params", "literal"),
    [
        ({}, np.eye(240) - np.mean(AFFINITIES, axis=0)),
        ({"cut": "ratiocut"}, np.mean([laplacian(graph) for graph in GRAPHS], axis=0)),
        ({"average": "similarities"}, np.eye(240) - normalised(sum(graph / graph.sum() for graph in GRAPHS))),
    ],
)
def test_average_graph(params, literal):
    found = on_graphs(GRAPHS, "average-graph", **params).fit.outputs["eigenvalues"]["eigenvalue"]
    np.testing.assert_allclose(found, np.linalg.eigvalsh(literal)[:3], atol=1e-4)


def test_more_components_than_clusters_is_explained():
    cliques = sp.block_diag([np.ones((size, size)) - np.eye(size) for size in (5, 5, 5, 1)]).toarray()
    (warning,) = on_graphs([cliques], "average-graph", 2).warnings
    assert "4 unconnected groups (of sizes 5, 5, 5, 1)" in warning
    assert not on_graphs([cliques[:15, :15]], "average-graph", 3).warnings


def test_regularisation_keeps_dangling_nodes_from_becoming_a_cluster():
    truth = np.arange(200) % 2
    graph = scipy.linalg.block_diag(block_graph(truth, 0.2, 0.05), [[0, 1], [1, 0]])
    graph[0, 200] = graph[200, 0] = 0.1
    assert ari(on_graphs([graph], "average-graph", 2).labels[:200], truth) < 0.5
    assert ari(fit([view("g", sp.csr_array(graph), "graph")], "average-graph", 2).labels[:200], truth) > 0.9


@pytest.mark.parametrize("form", ["pairwise", "centroid"])
def test_coreg_spectral(form):
    def centroid():
        return leading(sum(u @ u.T for u in embeddings), 3)

    embeddings = [leading(affinity, 3) for affinity in AFFINITIES]
    for _ in range(3):
        shared = centroid()
        for v, affinity in enumerate(AFFINITIES):
            others = np.hstack(embeddings[:v] + embeddings[v + 1 :]) if form == "pairwise" else shared
            embeddings[v] = leading(affinity + 0.2 * others @ others.T, 3)
    pairs = [(0, 1), (0, 2), (1, 2)] if form == "pairwise" else [(0, 3), (1, 3), (2, 3)]
    bases = [*embeddings, centroid()]
    objective = sum(np.trace(u.T @ affinity @ u) for u, affinity in zip(embeddings, AFFINITIES, strict=True))
    objective += 0.2 * sum(np.square(bases[v].T @ bases[w]).sum() for v, w in pairs)

    result = on_graphs(GRAPHS, "coreg-spectral", form=form, coupling=0.2, max_iter=3, tol=0)
    assert result.fit.curve.values[-1] == pytest.approx(objective, rel=1e-4)
    assert_same_geometry(
        result.fit.embedding, unit(np.hstack(embeddings) if form == "pairwise" else centroid())
    )


def test_cotrain_spectral():
    embeddings = [leading(affinity, 3) for affinity in AFFINITIES]
    for _ in range(2):
        projections = [u @ u.T for u in embeddings]
        for v, graph in enumerate(GRAPHS):
            projected = (sum(projections) - projections[v]) @ graph
            projected = (projected + projected.T) / 2
            degrees = np.abs(projected.sum(axis=1))
            assert degrees.min() > cotrain.LEAST_DEGREE * degrees.mean()
            embeddings[v] = leading(projected / np.sqrt(np.outer(degrees, degrees)), 3)
    result = on_graphs(GRAPHS, "cotrain-spectral", rounds=2, width=1)
    assert_same_geometry(result.fit.embedding, unit(np.hstack([unit(u) for u in embeddings])))


@pytest.mark.parametrize(
    ("method", "params", "exponent"), [("mse", {"gamma": 3, "floor": 0}, 3 / 2), ("amgl", {}, 1 / 2)]
)
def test_learned_weights_are_a_fixed_point(method, params, exponent):
    random = normalised(block_graph(TRUTH, 0.1, 0.1))
    result = on_graphs([*GRAPHS, block_graph(TRUTH, 0.1, 0.1)], method, tol=1e-7, **params)
    affinities = [*AFFINITIES, random]
    embedding = leading(np.tensordot(shares(result), affinities, 1), 3)
    cuts = np.array([3 - np.trace(embedding.T @ affinity @ embedding) for affinity in affinities])
    np.testing.assert_allclose(shares(result), cuts**-exponent / (cuts**-exponent).sum(), rtol=2e-3)
    assert (np.diff(shares(result)) < 0).all()


@pytest.mark.parametrize("beta", [0, 0.1, 5])
def test_block_spectral(beta):
    within = scipy.linalg.block_diag(*(np.eye(240) - affinity for affinity in AFFINITIES))
    literal = within + beta * np.kron(3 * np.eye(3) - 1, np.eye(240))
    found = on_graphs(GRAPHS, "block-spectral", beta=beta).fit.outputs["eigenvalues"]["eigenvalue"]
    np.testing.assert_allclose(found, np.linalg.eigvalsh(literal)[:3], atol=2e-4)


def test_rmsc_puts_one_views_damage_in_its_errors():
    truth = np.arange(30) % 3
    clean = ((truth[:, None] == truth) / 10).astype(np.float32)
    damaged = clean.copy()
    damaged[[0, 4, 8]] = np.roll(clean[[0, 4, 8]], 1, axis=1)
    shared = rmsc.shared_chain([clean, clean, damaged], 0.2, 1.1, 300, Monitor())
    np.testing.assert_allclose(shared, clean, atol=1e-3)


def test_rmsc_reaches_a_lower_objective_than_the_mean_or_the_median():
    def objective(chain):
        return np.linalg.norm(chain, "nuc") + 0.05 * sum(np.abs(t - chain).sum() for t in chains)

    graphs = [block_graph(TRUTH[:60], 0.8, 0.1, seed) for seed in range(3)]
    chains = [(graph / graph.sum(axis=1, keepdims=True)).astype(np.float32) for graph in graphs]
    shared, median = rmsc.shared_chain(chains, 0.05, 1.9, 100, Monitor()), np.median(chains, axis=0)
    assert shared.min() >= 0
    np.testing.assert_allclose(shared.sum(axis=1), 1, rtol=1e-5)
    rivals = [np.mean(chains, axis=0), median / median.sum(axis=1, keepdims=True)]
    assert objective(shared) < 0.95 * min(map(objective, rivals))


@pytest.mark.parametrize(
    ("method", "params", "alternative"),
    [
        *(
            (method, {}, "auto")
            for method in ("rmsc", "snf", "kernel-kmeans", "pairwise-sparse-subspace", "mv-dbscan")
        ),
        ("average-graph", {"graph": "full"}, "knn"),
        ("coreg-spectral", {"graph": "epsilon"}, "knn"),
    ],
)
def test_quadratic_methods_are_refused_above_their_limit(method, params, alternative):
    data = summarise(planted(60_000, widths=(2, 2))[0], 60_000)
    with pytest.raises(InputError, match=f"takes at most .*{alternative}"):
        plan(FitSpec(method=method, params=params), data)
