"""What sets each factorization method apart from its lookalikes."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.preprocessing import normalize

from tests.engine.support import fit, planted, view
from viewfuse_engine.datasets.view import Columns
from viewfuse_engine.errors import InputError
from viewfuse_engine.model import Model
from viewfuse_engine.monitor import Monitor

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SHALLOW = ["multinmf", "conmf", "gnmf", "mmnmf", "cim-nmf", "weighted-nmf", "weighted-conmf", "pvc", "mic"]
DEEP = ["deep-semi-nmf", "deep-onmf", "dmf-mvc"]
TRUTH = np.arange(90) % 3


def words(seed, truth=TRUTH, width=100):
    """Group g has the 20 words from 20 g."""
    rates = np.hstack([np.repeat(np.eye(3), 20, axis=1) + 0.01, np.full((3, 40), 0.1)])
    counts = sp.csr_array(np.random.default_rng(seed).poisson(rates[truth]))
    counts.resize(len(truth), width)
    return view(f"words{seed}", counts, columns=Columns([f"w{j}" for j in range(width)]))


def noise(n=90, width=8, seed=9):
    return view("noise", np.random.default_rng(seed).random((n, width)))


def overlapping(**shape):
    return planted(90, widths=(6, 8), spread=2.0, **shape)[0]


def disagreement(result):
    return result.fit.outputs["views"]["disagreement"].mean()


def coefficients(result, views, n):
    return result.fit.rule.coder.coefficients(result.fit.views, n)


def refusal(*arguments, **spec):
    with pytest.raises(InputError) as refused:
        fit(*arguments, **spec)
    return refused.value


@pytest.mark.parametrize("method", [*SHALLOW, "deep-semi-nmf", "dmf-mvc"])
def test_the_factorization_finds_the_groups_without_k_means_for_a_start(method):
    result = fit([words(0), words(1)], method, params={"init": "random"})
    assert ari(result.labels, TRUTH) == 1
    assert result.fit.curve.values[-1] < result.fit.curve.values[0]


@pytest.mark.parametrize("method", SHALLOW + DEEP)
def test_top_features_are_each_clusters_own_words(method):
    result = fit([words(0), words(1)], method)
    table = result.fit.outputs["bases"]
    assert set(table["view"]) == {"words0", "words1"} and len(table["view"]) == 2 * 3 * 20
    for cluster, feature in zip(table["cluster"], table["feature"], strict=True):
        assert result.labels[int(feature[1:]) // 20] == cluster


@pytest.mark.parametrize(
    ("method", "params"),
    [
        *((method, {}) for method in [*SHALLOW, *DEEP, "cmvnmf"]),
        ("multinmf", {"loss": "kl"}),
        ("multinmf", {"loss": "l21"}),
        ("weighted-conmf", {"zero_weight": 0.1}),
    ],
    ids=str,
)
def test_sparse_views_are_never_made_dense(method, params):
    n, width = 1200, 5000
    views = [words(seed, np.arange(n) % 3, width) for seed in range(2)]
    if method in ("mic", "pvc"):
        views[1] = view("part", views[1].data[: n // 2])
    spec = {"params": params | {"max_iter": 2, "n_init": 1}}
    fit(views, method, **spec)
    tracemalloc.start()
    fit(views, method, **spec)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * n * width / 3


@pytest.mark.parametrize("negatives", ["shift", "split", "semi"])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_groups_that_differ_only_in_sign(negatives, form):
    truth = np.arange(60) % 2
    sizes = [np.random.default_rng(seed).random((60, 5)) + 1 for seed in range(2)]
    views = [view(f"v{v}", form(x * (1 - 2 * truth)[:, None])) for v, x in enumerate(sizes)]
    result = fit(views, "multinmf", 2, params={"negatives": negatives})
    assert ari(result.labels, truth) == 1
    assert (result.fit.rule.coder.bases[0].min() < 0) == (negatives == "semi")
    description = result.model.transforms["v0"].description
    assert ("to be non-negative" in description or "of their own" in description) == (negatives != "semi")
    np.testing.assert_array_equal(result.model.predict(views, 60, Monitor()).labels, result.labels)


def test_negative_values_that_are_not_dealt_with_are_refused():
    views, truth = planted()
    for spec in ({"params": {"negatives": "error"}}, {"prepare": {"v0": "none"}}):
        error = refusal(views, "multinmf", **spec)
        assert (error.code, error.where) == ("negative_values", {"view": "v0"})
    result = fit(views, "deep-semi-nmf", prepare={"v0": "none", "v1": "none"})
    assert ari(result.labels, truth) == 1 and result.fit.rule.coder.bases[0].min() < 0


@pytest.mark.parametrize(
    ("method", "params"),
    [
        *(("multinmf", {"loss": loss}) for loss in ("kl", "l1", "l21")),
        ("gnmf", {"loss": "kl"}),
        ("conmf", {"regulariser": "cluster-wise", "loss": "l21"}),
        ("weighted-nmf", {"loss": "kl"}),
        ("weighted-conmf", {"zero_weight": 0.1}),
    ],
    ids=str,
)
def test_other_losses_descend_and_are_stored(method, params, tmp_path):
    views = [view(v.name, np.maximum(v.data, 0)) for v in overlapping()]
    result = fit(views, method, params=params)
    values = np.array(result.fit.curve.values)
    assert np.diff(values).max() < 1e-5 * values[0] and ari(result.labels, TRUTH) > 0.8
    assert values[-1] != fit(views, method).fit.curve.values[-1]
    result.model.save(tmp_path)
    np.testing.assert_array_equal(Model.load(tmp_path).predict(views, 90, Monitor()).labels, result.labels)


def test_the_solvers_of_plain_nmf_agree_and_hals_is_first():
    curves = {
        solver: fit(
            [words(0)], "multinmf", params={"solver": solver, "init": "random", "tol": 1e-7}
        ).fit.curve.values
        for solver in ("hals", "multiplicative", "projected-gradient")
    }
    least = curves["hals"][-1]
    assert [curve[-1] for curve in curves.values()] == pytest.approx([least] * 3, rel=1e-3)
    hals, *others = (np.argmax(np.array(curve) < 1.002 * least) for curve in curves.values())
    assert hals < min(others) and others[0] != others[1]


@pytest.mark.parametrize(
    ("method", "params", "parameter"),
    [
        ("multinmf", {"solver": "projected-gradient"}, "solver"),
        ("multinmf", {"loss": "l1"}, "loss"),
        ("gnmf", {"loss": "kl", "negatives": "semi"}, "negatives"),
        ("weighted-nmf", {"tag_view": "tags"}, "tag_view"),
        ("dmf-mvc", {"gamma": 0.5}, "gamma"),
        ("deep-onmf", {"layers": [4, 8]}, "layers"),
    ],
)
def test_parameters_that_do_not_apply(method, params, parameter):
    assert refusal([words(0), words(1)], method, params=params).where["parameter"] == f"params.{parameter}"


@pytest.mark.parametrize("method", ["multinmf", "conmf"])
def test_each_view_has_coefficients_of_its_own_that_coupling_draws_together(method):
    weak, usual, strong = (
        disagreement(fit(overlapping(), method, params={"coupling": c})) for c in (0.01, 3, 300)
    )
    assert weak > 0.1 and weak > 2 * usual > 20 * strong


def test_cluster_wise_conmf_ties_no_sample_to_itself_in_another_view():
    first, second = overlapping()
    # Within their groups, so that the common start suits both orders.
    shuffled = view(second.name, np.roll(second.data, 3, axis=0))

    def change(regulariser):
        params = {"regulariser": regulariser, "coupling": 1, "tol": 1e-8, "max_iter": 2000}
        ends = [
            fit([first, other], "conmf", params=params).fit.curve.values[-1] for other in (second, shuffled)
        ]
        return abs(ends[1] / ends[0] - 1)

    assert change("cluster-wise") < 0.1 * change("pair-wise")


def test_gnmf_separates_moons_that_multinmf_cannot():
    points, truth = make_moons(200, noise=0.04, random_state=0)
    views = [view(f"v{v}", points + 0.02 * noise(200, 2, v).data) for v in range(2)]
    plain = fit(views, "multinmf", 2)
    assert ari(plain.labels, truth) < 0.6
    assert (
        ari(fit(views, "gnmf", 2, params={"smoothing": 1000, "max_iter": 1000, "tol": 0}).labels, truth)
        > 0.95
    )
    unsmoothed = fit(views, "gnmf", 2, params={"smoothing": 0, "coupling": 3})
    assert unsmoothed.fit.curve.values[-1] == pytest.approx(plain.fit.curve.values[-1], rel=1e-3)


@pytest.mark.parametrize("method", ["mmnmf", "cim-nmf", "dmf-mvc"])
def test_a_view_of_noise_gets_the_least_weight(method):
    result = fit([*planted(90)[0], noise()], method)
    weights = result.fit.weights
    assert weights.kind == "learned" and weights.values[-1] < 0.5 * weights.values[:-1].min()
    assert ari(result.labels, TRUTH) == 1


def test_cim_nmf_discounts_wrong_cells():
    rng = np.random.default_rng(0)
    clean = [np.abs(v.data) for v in planted(90, widths=(30, 30), spread=0.2)[0]]
    wrong = rng.random((90, 30)) < 0.15 * (np.arange(90) < 30)[:, None]

    def run(method, size):
        views = [view("v0", clean[0] + size * wrong), view("v1", clean[1])]
        result = fit(views, method, prepare={"v0": "none", "v1": "none"})
        table = result.fit.outputs["bases"]
        own = np.array(table["view"]) == "v0"
        means = np.array([clean[0][result.labels == c].mean(axis=0) for c in range(3)])
        expected = means[table["cluster"][own], np.array(table["feature"], int)[own]]
        return result, np.abs(table["value"][own] - expected).mean()

    result, error = run("cim-nmf", 20)
    assert error < 0.2 * run("mmnmf", 20)[1]
    reliability = result.fit.outputs["reliability"]["reliability_v0"]
    assert np.corrcoef(reliability, wrong.mean(axis=1))[0, 1] < -0.9


def test_weighted_nmf_rebuilds_rare_tags_and_multinmf_does_not():
    rng = np.random.default_rng(0)
    tags = np.zeros((90, 8))
    tags[:, :6] = rng.random((90, 6)) < 0.5
    tags[:6, 6:] = 1
    views, spec = [view("tags", tags)], {"prepare": {"tags": "none"}}

    def rare_error(result):
        coder = result.fit.rule.coder
        basis = coder.bases[0] / (1 if coder.losses[0].columns is None else coder.losses[0].columns)
        return np.abs(coefficients(result, views, 90).T @ basis - tags)[:6, 6:].mean()

    weighted = fit(views, "weighted-nmf", params={"max_weight": 10}, **spec)
    plain = fit(views, "multinmf", **spec)
    assert rare_error(weighted) < 0.2 * rare_error(plain)
    assert weighted.fit.outputs["sample_weights"]["weight"].argsort()[-6:].max() == 5
    assert fit(views, "weighted-nmf", params={"max_weight": 1}, **spec).fit.curve.values == pytest.approx(
        plain.fit.curve.values, rel=1e-3
    )


def test_weighted_conmf_recovers_hidden_cells_that_conmf_fills_with_means():
    rng = np.random.default_rng(0)
    shares = np.eye(3)[TRUTH] + 0.3 * rng.random((90, 3))
    whole = [shares @ rng.random((3, 20)) ** 3 for _ in range(2)]
    hidden = rng.random((90, 20)) < 0.4
    views = [view("v0", np.where(hidden, np.nan, whole[0])), view("v1", whole[1])]

    def run(method):
        result = fit(views, method, params={"tol": 1e-7}, prepare={"v0": "none", "v1": "none"})
        rebuilt = coefficients(result, views, 90).T @ result.fit.rule.coder.bases[0]
        return np.abs(rebuilt - whole[0])[hidden].mean(), result.warnings

    error, warnings = run("weighted-conmf")
    assert error < 0.1 * run("conmf")[0]
    assert "left out of the fit" in warnings[0]
    assert (
        fit(overlapping(), "weighted-conmf").fit.curve.values == fit(overlapping(), "conmf").fit.curve.values
    )


def half_missing():
    rows = [np.arange(0, 66), np.arange(24, 90)]
    return [view(f"v{v}", words(v).data[own], rows=own) for v, own in enumerate(rows)]


@pytest.mark.parametrize("method", ["pvc", "mic", "weighted-conmf"])
def test_clusters_follow_the_groups_and_not_the_missing_views(method):
    assert ari(fit(half_missing(), method, params={"init": "random"}).labels, TRUTH) == 1
    apart = [view("a", words(0).data[:45]), view("b", words(1).data[45:], rows=np.arange(45, 90))]
    assert refusal(apart, method).code == "views_not_connected"


def test_pvcs_lasso_cannot_be_escaped():
    views = half_missing()
    loose, tight = (fit(views, "pvc", params={"lasso": lasso}) for lasso in (0, 0.3))
    assert (coefficients(tight, views, 90) > 0).mean() < 0.6 * (coefficients(loose, views, 90) > 0).mean()
    coder = tight.fit.rule.coder
    lengths = sum(weight * (h**2).sum(axis=1) for h, weight in zip(coder.bases, coder.weights, strict=True))
    np.testing.assert_allclose(lengths, 2, rtol=1e-4)


def test_mics_filled_rows_draw_a_sample_towards_the_middle():
    def purity(fill_weight):
        result = fit(views := half_missing(), "mic", params={"fill_weight": fill_weight})
        w = coefficients(result, views, 90)[:, :24]
        return (w.max(axis=0) / w.sum(axis=0)).mean()

    assert purity(1) < purity(0) - 0.1
    assert fit(overlapping(), "mic", params={"shrinkage": 0}).fit.curve.values == (
        fit(overlapping(), "multinmf").fit.curve.values
    )


@pytest.mark.parametrize(("method", "column"), [("deep-semi-nmf", "v0_layer_1"), ("deep-onmf", "layer_1")])
def test_layers_hold_fine_groups_within_the_clusters(method, column):
    rng, fine = np.random.default_rng(0), np.arange(120) % 6
    centres = np.hstack([3 * np.eye(2)[np.arange(6) // 3].repeat(6, axis=1), 2 * np.eye(6)])
    views = [view(f"v{v}", centres[fine] + 0.1 * rng.standard_normal((120, 18))) for v in range(2)]
    result = fit(views, method, 2, params={"layers": [6]})
    assert ari(result.labels, fine // 3) == 1
    assert ari(result.fit.outputs["layers"][column], fine) == 1


def test_deep_semi_nmf_nears_the_error_of_the_svd_which_no_rank_3_model_can_beat():
    views = overlapping()
    result = fit(views, "deep-semi-nmf", params={"tol": 1e-8}, prepare={v.name: "none" for v in views})
    joined = np.hstack([v.data / np.sqrt((v.data**2).sum() / 90) for v in views])
    least = (np.linalg.svd(joined, compute_uv=False)[3:] ** 2).sum()
    assert least * 0.9999 <= result.fit.curve.values[-1] <= least * 1.05


def test_deep_onmfs_penalty_hardens_the_memberships():
    def directions(orthogonality):
        embedding = fit(overlapping(), "deep-onmf", params={"orthogonality": orthogonality}).fit.embedding
        return len(np.unique(normalize(embedding[:, :3]).round(2), axis=0))

    assert directions(10) == 3 and directions(0) > 40


def test_a_large_gamma_evens_dmf_mvcs_weights():
    views = [*planted(90)[0], noise()]
    sharp, even = (fit(views, "dmf-mvc", params={"gamma": gamma}).fit.weights.values for gamma in (1.5, 50))
    assert sharp[-1] / sharp.sum() < 0.1 * even[-1] / even.sum()
