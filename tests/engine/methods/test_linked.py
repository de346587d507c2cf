"""cmvnmf, cgc and nonclus recover planted structure that no view gives alone."""

from itertools import combinations

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.metrics import adjusted_rand_score as ari

from tests.engine.support import fit, summarise, view
from viewfuse_engine import fitting
from viewfuse_engine.datasets.relations import Relations
from viewfuse_engine.errors import InputError
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.solvers.sharing import Sharing
from viewfuse_engine.spec import FitSpec, plan

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

# The groups of two views, of 120 and 160 samples, which come one after the other.
FIRST, SECOND = np.arange(120) % 4, np.arange(160) // 40
BOTH = np.concatenate([FIRST, SECOND])


def related(views, method, k, relations, **params):
    n = max(int(v.rows[-1]) + 1 for v in views)
    planned = plan(FitSpec(method=method, n_clusters=k, params=params), summarise(views, n))
    return fitting.run(planned, views, n, Monitor(), relations=relations)


def graph(groups, inside, across, seed):
    rng = np.random.default_rng(seed)
    edges = np.triu(rng.random((len(groups),) * 2) < np.where(groups[:, None] == groups, inside, across), 1)
    return sp.csr_array((edges | edges.T).astype(np.float32))


def features(groups, seed):
    rng = np.random.default_rng(seed)
    return np.eye(4)[groups].repeat(3, axis=1) + 0.15 * rng.standard_normal((len(groups), 12))


def unmapped(first, second, kind="features"):
    return [view("a", first, kind), view("b", second, kind, rows=120 + np.arange(160))]


def links(share, wrong=0.0, seed=0, first=FIRST, second=SECOND):
    """Each pair of samples of one group is linked with the chance `share`, and each other pair with `wrong`."""
    chances = np.where(first[:, None] == second, share, wrong)
    block = sp.csr_array(
        (np.random.default_rng(seed).random(chances.shape) < np.abs(chances)) * np.sign(chances)
    )
    return Relations(sp.block_array([[None, block], [block.T, None]], format="csr", dtype=np.float32))


def alone(one, method, truth):
    return ari(fit([view(one.name, one.data, one.kind)], method, 4).labels, truth)


@pytest.mark.parametrize("seed", range(3))
def test_cmvnmf_tells_apart_groups_that_each_view_confuses(seed):
    views = unmapped(features(FIRST // 2, seed), features(SECOND % 2, seed + 10))
    assert max(alone(v, "multinmf", truth) for v, truth in zip(views, (FIRST, SECOND), strict=True)) < 0.5
    result = related(views, "cmvnmf", 4, links(0.15, seed=seed))
    assert ari(np.concatenate(list(result.fit.view_labels.values())), BOTH) > 0.9


@pytest.mark.parametrize("method", ["cmvnmf", "cgc"])
def test_a_few_links_give_the_views_one_numbering(method):
    views = unmapped(features(FIRST, 0), features(SECOND, 1))
    result = related(views, method, 4, links(0.004))
    assert ari(result.labels, BOTH) == 1 and result.warnings == []
    assert "nothing to do with each other" in related(views, method, 4, Relations()).warnings[0]


def test_cannot_links_match_the_clusters_that_no_must_link_touches():
    views = unmapped(features(FIRST, 0), features(SECOND, 1))
    musts = links(0.01, second=np.where(SECOND < 2, SECOND, -1)).links
    for swapped in (SECOND, np.array([0, 1, 3, 2])[SECOND]):
        cannots = links(0.01, second=np.where(SECOND < 2, -1, 5 - swapped)).links
        result = related(views, "cmvnmf", 4, Relations(musts - cannots))
        assert ari(result.labels, np.concatenate([FIRST, swapped])) == 1
    with pytest.raises(InputError, match="cannot-links"):
        related(views, "cgc", 4, Relations(musts - cannots))


@pytest.mark.parametrize("regulariser", ["rss", "cd"])
@pytest.mark.parametrize("seed", range(3))
def test_cgc_tells_apart_groups_that_each_graph_confuses(regulariser, seed):
    views = unmapped(graph(FIRST // 2, 0.3, 0.01, seed), graph(SECOND % 2, 0.3, 0.01, seed + 10), "graph")
    assert max(alone(v, "cgc", truth) for v, truth in zip(views, (FIRST, SECOND), strict=True)) < 0.5
    result = related(views, "cgc", 4, links(0.15, 0.002, seed), regulariser=regulariser)
    assert ari(result.labels, BOTH) > (0.9 if regulariser == "rss" else 0.75)


def test_cgc_mends_a_noisy_graph_only_through_its_links():
    views = unmapped(graph(FIRST, 0.12, 0.07, 0), graph(SECOND, 0.4, 0.01, 1), "graph")
    tied, free = (related(views, "cgc", 4, links(0.1), coupling=c).fit.view_labels["a"] for c in (1, 0))
    assert ari(tied, FIRST) > 0.9 > 0.7 > ari(free, FIRST)


def test_cgc_doubts_the_sample_whose_links_are_wrong():
    views = unmapped(graph(FIRST, 0.8, 0.01, 0), graph(SECOND, 0.8, 0.01, 1), "graph")
    mislinked = np.where(np.arange(120) == 7, 0, FIRST)
    doubts = related(views, "cgc", 4, links(0.2, first=mislinked), coupling=0.2).fit.outputs["doubts"]
    assert doubts["sample"][doubts["doubt"].argmax()] == 7


def test_cgc_with_other_numbers_of_clusters():
    views = unmapped(graph(FIRST // 2, 0.4, 0.01, 0), graph(SECOND, 0.4, 0.01, 1), "graph")
    found = related(
        views, "cgc", 4, links(0.01), regulariser="cd", clusters={"a": 2}, coupling=0.3
    ).fit.view_labels
    assert ari(found["a"], FIRST // 2) == ari(found["b"], SECOND) == 1
    with pytest.raises(InputError, match="regulariser to cd"):
        related(views, "cgc", 4, links(0.01), clusters={"a": 2})


def test_shared_samples_are_tied_as_by_a_link_in_every_pair_of_views():
    rng, sizes = np.random.default_rng(0), np.array([1.0, 2.0, 0.5, 3.0])
    held = np.vstack([np.ones(30, bool), rng.random((3, 30)) < 0.6])
    whole = rng.random((4, 2, 30), np.float32) * held[:, None]
    factors = [f[:, own] for f, own in zip(whole, held, strict=True)]
    sharing = Sharing([np.flatnonzero(own) for own in held], 30, sizes)
    pairs = [
        sizes[p] * sizes[q] * np.square(whole[p] - whole[q])[:, held[p] & held[q]].sum()
        for p, q in combinations(range(4), 2)
    ]
    assert sharing.value(factors) == pytest.approx(sum(pairs), rel=1e-5)
    for p, pull in enumerate(sharing.pulls(factors)):
        others = sizes[p] * sizes * (np.arange(4) != p)
        np.testing.assert_allclose(pull, np.tensordot(others, whole, 1)[:, held[p]], atol=1e-5)
        np.testing.assert_allclose(sharing.ridges[p], (others @ held)[held[p]], atol=1e-5)
        factors[p] *= 2
        whole[p] *= 2


@pytest.mark.parametrize("given", [True, False])
def test_nonclus_finds_two_partitions_in_six_noisy_graphs(given):
    truths, views = [np.arange(180) % 3, np.arange(180) // 60], []
    for v in range(6):
        rows = np.flatnonzero(np.random.default_rng(v).random(180) < 0.9)
        views.append(view(f"g{v}", graph(truths[v // 3][rows], 0.15, 0.06, v + 10), "graph", rows))
    assert (
        max(ari(fit([view("g", v.data, "graph")], "cgc").labels, truths[0][v.rows]) for v in views[:3]) < 0.7
    )
    main = np.kron(np.eye(2), np.ones((3, 3))) + 0.05 - 1.05 * np.eye(6)
    relations = Relations(main_graph=main, main_nodes=[v.name for v in views]) if given else Relations()
    result = related(views, "nonclus", 3, relations, n_groups=2, main_view="g4")
    assert ari(result.fit.outputs["groups"]["group"], np.arange(6) // 3) == 1
    assert ari(result.labels, truths[1]) > 0.85
    for v, one in enumerate(views):
        assert ari(result.fit.view_labels[one.name], truths[v // 3][one.rows]) > 0.75
    assert np.diff(result.fit.curve.values).max() <= 0


def test_nonclus_follows_the_main_graph_it_is_given():
    views = [view(name, graph(FIRST, 0.5, 0.02, seed), "graph") for seed, name in enumerate("abcd")]
    main = np.roll(np.eye(4), 2, axis=0)
    groups = related(views, "nonclus", 4, Relations(main_graph=main, main_nodes=list("abdc"))).fit.outputs[
        "groups"
    ]
    assert ari(groups["group"], [0, 1, 1, 0]) == 1
