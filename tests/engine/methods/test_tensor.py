"""What sets each tensor method apart from its lookalikes."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import lsq_linear
from sklearn.metrics import adjusted_rand_score as ari

from tests.engine.support import fit, planted, view
from viewfuse_engine import solvers
from viewfuse_engine.errors import InputError
from viewfuse_engine.monitor import Monitor


def graph(name, chances, rng):
    links = np.triu(rng.random(chances.shape) < chances, 1)
    return view(name, sp.csr_array(links + links.T), "graph")


def communities(truth, strengths, rng, name):
    return graph(name, 0.02 + (truth[:, None] == truth) * np.asarray(strengths)[truth], rng)


def by_view(result, output, value):
    table = result.fit.outputs[output]
    return np.reshape(table[value], (-1, len(set(table["view"]))))


def cosines(a, b):
    """Of each column of `a` with the column of `b` that is most like it."""
    return np.abs((a / np.linalg.norm(a, axis=0)).T @ (b / np.linalg.norm(b, axis=0))).max(axis=1)


def test_cp_recovers_factors_that_are_not_orthogonal():
    rng = np.random.default_rng(0)
    u, b, w = (rng.standard_normal((size, 3)) @ (np.eye(3) + 0.3) for size in (120, 15, 8))
    u -= u.mean(axis=0)
    slices = [u * row @ b.T + 0.05 * rng.standard_normal((120, 15)) for row in w]
    result = fit([view(f"t{v}", x) for v, x in enumerate(slices)], "cp", params={"tensor": "features"})
    assert cosines(u, result.fit.embedding).min() > 0.99
    assert cosines(w, by_view(result, "loadings", "loading").T).min() > 0.99
    assert cosines(u, np.linalg.svd(np.hstack(slices))[0][:, :3]).min() < 0.9


def test_cp_shows_the_one_layer_that_has_a_community():
    rng, truth = np.random.default_rng(0), np.arange(90) % 3
    views = [communities(truth, [0.6, 0.6, 0.6 * (v == 2)], rng, f"layer{v}") for v in range(4)]
    result = fit(views, "cp")
    loadings = np.abs(by_view(result, "loadings", "loading"))
    assert ari(result.labels, truth) == 1
    assert np.sort(loadings[:, 2] / loadings.sum(axis=1)).round(1).tolist() == pytest.approx(
        [0.25, 0.25, 0.8], abs=0.2
    )


def test_cp_refuses_a_tensor_of_unlike_views():
    with pytest.raises(InputError, match="'v1' has 7 columns and 'v0' 5"):
        fit(planted(widths=(5, 7))[0], "cp", params={"tensor": "features"})


@pytest.mark.parametrize("method", ["cp", "tvcp", "tucker"])
def test_sparse_graphs_stay_sparse(method):
    """One dense slice of these would take 160 GB."""
    n, rng = 200_000, np.random.default_rng(0)
    ends = [np.append(rng.integers(100, size=5000) * 2 + side, n - 1 - side) for side in (0, 1)]
    links = sp.coo_array(
        (np.ones(10_002), (np.concatenate(ends), np.concatenate([np.roll(e, 1) for e in ends])))
    )
    views = [view(name, links + links.T, "graph") for name in "ab"]
    labels = fit(views, method, 2, params={"max_iter": 2, "n_init": 1}).labels
    assert len(labels) == n and labels[0] != labels[1]


def test_tvcp_finds_when_a_community_is_active():
    rng, truth = np.random.default_rng(0), np.arange(90) % 3
    views = [communities(truth, [0.5, 0.5, 0.5 * (3 <= t < 7)], rng, f"t{t}") for t in range(10)]
    result, plain = (fit(views, "tvcp", params={"smoothness": weight}) for weight in (0.3, 0))
    assert ari(result.labels, truth) == 1
    changes = result.fit.outputs["change_points"]
    found = {(cluster, name, jump > 0.5) for cluster, name, jump in zip(*changes.values(), strict=True)}
    assert found == {(result.labels[2], "t3", True), (result.labels[2], "t7", False)}
    table = result.fit.outputs["activity"]
    active = table["activity"][table["cluster"] == result.labels[2]]
    assert active.round().tolist() == [0, 0, 0, 1, 1, 1, 1, 0, 0, 0]
    level, rough = (np.diff(by_view(each, "loadings", "loading")) == 0 for each in (result, plain))
    assert level.mean() > 0.7 and not rough.any()


def test_total_variation_step_solves_its_dual():
    rng = np.random.default_rng(0)
    for n, penalty in zip(rng.integers(2, 15, 60), rng.exponential(0.7, 60), strict=True):
        values, differences = rng.standard_normal(n).round(1), np.diff(np.eye(n), axis=0)
        dual = lsq_linear(differences.T, values, (-penalty, penalty), "bvls").x
        np.testing.assert_allclose(
            solvers.cp.flattened(values, penalty), values - differences.T @ dual, atol=1e-8
        )


def test_tucker_maximises_squared_cores_and_not_their_sum():
    """The slices are diag(1, 0.6) and diag(0, 0.6): squares favour the first axis, and the sum the second."""
    affinities = [
        2 * np.diag(np.float32(entries)) - np.eye(2, dtype=np.float32) for entries in ([1, 0.6], [0, 0.6])
    ]
    model = solvers.tucker.Decomposition(affinities, 1, "cpu", Monitor())
    assert model.equal_step() == pytest.approx(1)
    np.testing.assert_allclose(np.abs(model.vectors[:, 0]), [1, 0], atol=1e-6)


def test_tucker_learns_to_trust_a_random_graph_least():
    rng, truth = np.random.default_rng(0), np.arange(90) % 3
    good = communities(truth, [0.6] * 3, rng, "good")
    views = [good, replace(good, name="twin"), graph("random", np.full((90, 90), 0.2), rng)]
    result = fit(views, "tucker", params={"weights": "learned"})
    weights, curve = result.fit.weights, np.array(result.fit.curve.values)
    assert (weights.kind, ari(result.labels, truth)) == ("learned", 1)
    assert (
        weights.values[0] == pytest.approx(weights.values[1]) and weights.values[2] < 0.9 * weights.values[0]
    )
    assert np.linalg.norm(weights.values) == pytest.approx(1)
    assert (np.diff(curve) > -1e-5 * curve[-1]).all()


def test_tcca_finds_what_no_pair_of_views_shows():
    rng = np.random.default_rng(0)
    first, second = rng.choice([-1.0, 1.0], (2, 1500))
    signs = [first, second, first * second]
    views = [view(f"v{v}", np.c_[sign, rng.standard_normal((1500, 4))]) for v, sign in enumerate(signs)]
    truth = 2 * (first > 0) + (second > 0)
    as_given = {own.name: "none" for own in views}
    assert ari(fit(views, "tcca", 4, params={"rank": 1}, prepare=as_given).labels, truth) == 1
    assert ari(fit(views, "cca", 4, prepare=as_given).labels, truth) < 0.5


def test_bayesian_mtf_tells_shared_components_from_private_ones():
    rng = np.random.default_rng(0)
    z, spreads = rng.standard_normal((300, 3)), np.array([0.3, 0.6])
    signals = [z[:, [0, 1 + v]] @ rng.standard_normal((2, 20)) for v in range(2)]
    blocks = [x + spread * rng.standard_normal(x.shape) for x, spread in zip(signals, spreads, strict=True)]
    views = [view(f"v{v}", x) for v, x in enumerate(blocks)]
    result = fit(views, "bayesian-mtf", 2, params={"rank": 5}, prepare={"v0": "none", "v1": "none"})
    active, shares = (by_view(result, "components", column) for column in ("active", "share"))
    real = shares.max(axis=1) > 0.01
    assert sorted(active[real].round().tolist()) == [[0, 1], [1, 0], [1, 1]]
    assert active[~real].mean() <= 0.5
    noise = result.fit.outputs["noise"]["share"] * [x.var(axis=0).mean() for x in blocks]
    np.testing.assert_allclose(noise, spreads**2, rtol=0.1)


def test_bayesian_mtf_shares_loadings_along_a_tensors_third_mode():
    """Matrices would fit any mix of the factors; a tensor fits only these."""
    rng = np.random.default_rng(0)
    z, w, u = (rng.standard_normal((size, 2)) @ (np.eye(2) + 0.4) for size in (200, 10, 4))
    views = [view(f"t{t}", z * row @ w.T + 0.3 * rng.standard_normal((200, 10))) for t, row in enumerate(u)]
    views.append(view("matrix", z @ rng.standard_normal((2, 6)) + 0.3 * rng.standard_normal((200, 6))))
    params = {"rank": 2, "burn_in": 150, "draws": 20}
    tensor = fit(views, "bayesian-mtf", 2, params=params | {"tensors": [["t0", "t1", "t2", "t3"]]})
    matrices = fit(views, "bayesian-mtf", 2, params=params | {"burn_in": 20})
    found = [
        cosines(z - z.mean(axis=0), r.fit.embedding - r.fit.embedding.mean(axis=0))
        for r in (tensor, matrices)
    ]
    assert found[0].min() > 0.98 > found[1].min()
    with pytest.raises(InputError, match="'matrix' must have the columns of 't0'"):
        fit(views, "bayesian-mtf", params={"tensors": [["t0", "matrix"]]})
