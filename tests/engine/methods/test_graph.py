"""The methods that fuse graphs."""

import numpy as np
import pytest
import scipy.sparse as sp

from tests.engine.methods.common import (
    ari,
    as_given,
    block_graph,
    fit,
    noise,
    overlapping,
    planted,
    rings,
    shares,
    squared_distances,
    view,
)
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.solvers import communities, diffusion, neighbours, shared_neighbours


def literal_snf(blocks, k, rounds, squared):
    def norm(w):
        w = w - np.diag(np.diag(w))
        w = w / (2 * w.sum(axis=1, keepdims=True)) + np.eye(len(w)) / 2
        return (w + w.T) / 2

    networks, local = [], []
    for x in blocks:
        d = squared_distances(x, x) ** (1 if squared else 0.5)
        reach = np.sort(d, axis=1)[:, 1 : k + 1].mean(axis=1)
        width = 0.5 * (reach[:, None] + reach + d) / 3
        networks.append(norm(np.exp(-(d**2) / (2 * width**2)) / width))
        strong = networks[-1] * (networks[-1] >= np.sort(networks[-1], axis=1)[:, [-k]])
        local.append(strong / strong.sum(axis=1, keepdims=True))
    for _ in range(rounds):
        networks = [norm(s @ (sum(networks) - p) @ s.T) for s, p in zip(local, networks, strict=True)]
    return norm(sum(networks))


@pytest.mark.parametrize(("rounds", "squared"), [(0, True), (1, False), (20, True)])
def test_snf(rounds, squared):
    blocks = [x.astype(np.float32) for x in overlapping(70, widths=(4, 6, 5))[0]]
    networks = [diffusion.affinity(x, neighbours.among(x, 7), 0.5, squared) for x in blocks]
    fused = diffusion.fuse(networks, 7, rounds, Monitor())
    np.testing.assert_allclose(fused, literal_snf(blocks, 7, rounds, squared), rtol=1e-3, atol=1e-7)


def test_gmc_labels_are_components_and_need_no_seed():
    points, truth = rings()
    # The bridge joins the rings' neighbour graphs, so the method has to cut it.
    bridge = np.column_stack([np.linspace(1.4, 3.6, 6), np.zeros(6)])
    views = [
        view(name, np.vstack([points, bridge]) + 0.02 * noise(306, 2, seed)) for seed, name in enumerate("ab")
    ]
    first, second = (fit(views, "gmc", 2, seed=seed, params={"n_neighbours": 8}) for seed in (0, 1))
    assert ari(first.labels[:300], truth) == 1
    np.testing.assert_array_equal(first.labels, second.labels)
    components = first.fit.curve.series["components"]
    assert (components[0], components[-1], first.fit.curve.converged) == (1, 2, True)


def test_gmc_weighs_a_noise_view_least():
    points, _ = rings()
    assert (
        shares(as_given([points, points + 0.02 * noise(300, 2), noise(300, 2, seed=1)], "gmc", 2)).argmin()
        == 2
    )


def test_gmc_says_when_it_cannot_reach_k():
    result = fit(planted(120, k=4)[0], "gmc", 2)
    assert result.labels.max() == 1
    assert not result.fit.curve.converged
    assert any("components, not 2" in warning for warning in result.warnings)


def test_wnn_weighs_views_by_sample():
    """Groups 0 and 1 differ only in the first view, and groups 2 and 3 only in the second."""
    truth = np.arange(400) % 4
    corners = 8 * np.eye(4)
    blocks = [
        corners[where][truth] + noise(400, 4, seed) for seed, where in enumerate(([0, 1, 2, 2], [0, 0, 1, 2]))
    ]
    result = as_given(blocks, "wnn", 4)
    first = result.fit.outputs["sample_weights"]["weight_v0"]
    assert (first[truth < 2] > 0.5).mean() > 0.9
    assert (first[truth >= 2] < 0.5).mean() > 0.9
    assert ari(result.labels, truth) > 0.98


def test_wnn_gives_identical_views_half_each():
    (x,), _ = overlapping(widths=(5,))
    np.testing.assert_allclose(as_given([x, x], "wnn").fit.outputs["sample_weights"]["weight_v0"], 0.5)


def test_wnn_bandwidths():
    (x,), _ = overlapping(80, widths=(5,))
    distances = np.sqrt(squared_distances(x, x))
    sets = [set(row[:8]) for row in np.argsort(distances, axis=1)]
    expected = []
    for i, own in enumerate(sets):
        fringe = sorted((len(own & other), -distances[i, j]) for j, other in enumerate(sets) if own & other)
        at_most = [-far for overlap, far in fringe if overlap <= fringe[7][0]]
        expected.append(np.maximum(np.sort(at_most)[-8:] - np.sort(distances[i])[1], 0).mean())
    found = shared_neighbours.modality(x, neighbours.among(x, 20), 8, 0, Monitor())
    np.testing.assert_allclose(found.bandwidth, expected, rtol=1e-4)


@pytest.mark.parametrize("k", [2, 5, 9])
def test_communities_reach_the_number_asked_for(k):
    truth = np.arange(200) % 5
    graph = sp.csr_array(block_graph(truth, 0.5, 0.02), dtype=np.float32)
    labels, _ = communities.find(graph, range(k, k + 1), 1.0, 3, 0, Monitor())
    assert labels.max() + 1 == k
    assert (ari(labels, truth) == 1) == (k == 5)
