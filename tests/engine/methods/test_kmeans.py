"""For each method of the k-means family, something that a lookalike would get wrong."""

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
import scipy.sparse as sp
import scipy.special
from sklearn.metrics import roc_auc_score

from tests.engine.methods.common import (
    ari,
    as_given,
    fit,
    noise,
    overlapping,
    planted,
    residuals,
    rings,
    shares,
    squared_distances,
    unit,
    view,
)
from viewfuse_engine.errors import InputError
from viewfuse_engine.methods.kmeans import co_em_kmeans, dmod
from viewfuse_engine.solvers.weighted_lloyd import Clustering


def errors_of(blocks, labels):
    """By view and column, per sample."""
    return [np.square(residuals(block, labels)).mean(axis=0) for block in blocks]


def by_view(table):
    names = np.array(table["view"])
    return [table["weight"][names == name] for name in dict.fromkeys(table["view"])]


def test_concat_kmeans_reports_the_error_of_the_stacked_columns():
    blocks, _ = overlapping()
    result = as_given(blocks, "concat-kmeans")
    assert result.fit.curve.values[-1] == pytest.approx(
        sum(map(np.sum, errors_of(blocks, result.labels))), 1e-4
    )


def test_concat_kmeans_does_not_favour_a_wide_view():
    blocks, _ = overlapping()
    views = [view("a", blocks[0]), view("b", blocks[1])]
    widened = [views[0], view("b", np.tile(blocks[1], 8))]
    np.testing.assert_array_equal(fit(views, "concat-kmeans").labels, fit(widened, "concat-kmeans").labels)


def test_concat_kmeans_on_a_sample_labels_everyone():
    views, truth = planted(12_000)
    assert ari(fit(views, "concat-kmeans", params={"max_rows": 5000}).labels, truth) == 1


def test_restarts_report_their_agreement():
    table = fit([view("a", noise(200, 5))], "concat-kmeans", 6).fit.outputs["restarts"]
    assert (np.diff(table["error"]) >= 0).all()
    assert table["agreement"][0] == 1
    assert table["agreement"].min() < 0.6


@pytest.mark.parametrize("gamma", [1.5, 5])
def test_weighted_kmeans_balances_weight_and_error(gamma):
    blocks = [*overlapping()[0], 4 * noise(150, 5)]
    result = as_given(blocks, "weighted-kmeans", gamma=gamma, floor=0, tol=0)
    errors = np.array([e.sum() for e in errors_of(blocks, result.labels)])
    balance = shares(result) ** ((gamma - 1) / gamma) * errors
    np.testing.assert_allclose(balance, balance[0], rtol=1e-3)
    assert shares(result).argmin() == 2


@pytest.mark.parametrize("method", ["weighted-kmeans", "rmkmc", "wmcfs", "kernel-kmeans"])
def test_the_floor_keeps_a_narrow_view_from_taking_over(method):
    views, truth = planted(150, widths=(10, 10, 10), spread=2.5)
    levels = np.random.default_rng(0).integers(3, size=(150, 1))
    views.append(
        view("narrow", np.where(np.arange(150)[:, None] % 5, truth[:, None], levels) + 0.01 * noise(150, 1))
    )
    assert shares(fit(views, method))[-1] < 0.55
    collapsed = fit(views, method, params={"floor": 0, "gamma": 1.5})
    assert shares(collapsed)[-1] > 0.9
    assert any("'narrow'" in warning for warning in collapsed.warnings)


def test_kernel_kmeans_with_linear_kernels_is_weighted_kmeans():
    views, _ = planted(150, widths=(4, 6), spread=2.0)
    kernel, plain = fit(views, "kernel-kmeans", params={"kernel": "linear"}), fit(views, "weighted-kmeans")
    np.testing.assert_array_equal(kernel.labels, plain.labels)
    np.testing.assert_allclose(shares(kernel), shares(plain), rtol=1e-3)


def test_kernel_kmeans_separates_rings():
    points, truth = rings()
    assert ari(as_given([points], "kernel-kmeans", 2, width=0.2).labels, truth) == 1
    assert ari(as_given([points], "weighted-kmeans", 2).labels, truth) < 0.2


def test_rmkmc_centres_are_geometric_medians():
    x = np.vstack([noise(40, 2), noise(40, 2, seed=1) + np.array([100, 0]), [[-30, 20]]])
    result = as_given([x], "rmkmc", 2, tol=0)
    members = x[result.labels == result.labels[0]]
    median = scipy.optimize.minimize(lambda c: np.linalg.norm(members - c, axis=1).sum(), [0, 0]).x
    centre = result.fit.rule.centres[0][np.argmin(result.fit.rule.centres[0][:, 0])]
    assert np.linalg.norm(centre - median) < 0.15 < 0.5 < np.linalg.norm(members.mean(axis=0) - median)
    assert result.fit.outputs["residuals"]["distance_v0"].argmax() == 80


def test_tw_kmeans_weights_are_the_softmax_of_the_errors():
    (first, second), _ = overlapping(spread=1.0)
    blocks = [x / x.std(axis=0) for x in (np.hstack([first, noise(150, 3)]), second)]
    result = as_given(blocks, "tw-kmeans", tol=0, view_entropy=0.5, feature_entropy=0.4)
    features, errors = by_view(result.fit.outputs["feature_weights"]), errors_of(blocks, result.labels)
    for weight, own, error in zip(shares(result), features, errors, strict=True):
        np.testing.assert_allclose(own, scipy.special.softmax(-weight * error / 0.2), rtol=1e-3)
    costs = np.array([own @ error for own, error in zip(features, errors, strict=True)])
    np.testing.assert_allclose(shares(result), scipy.special.softmax(-costs / 0.5), rtol=1e-3)
    assert features[0][4:].max() < features[0][:4].min()


def test_feature_weights_are_named():
    table = fit(planted(widths=(2, 1))[0], "tw-kmeans").fit.outputs["feature_weights"]
    assert list(zip(table["view"], table["feature"], strict=True)) == [("v0", "0"), ("v0", "1"), ("v1", "0")]


def test_wmcfs_weights_are_inverse_to_the_errors():
    blocks = [x / x.std(axis=0) for x in overlapping(spread=1.0)[0]]
    result = as_given(blocks, "wmcfs", tol=0, beta=0.2, floor=0)
    features, errors = by_view(result.fit.outputs["feature_weights"]), errors_of(blocks, result.labels)
    for weight, own, error in zip(result.fit.weights.values, features, errors, strict=True):
        balance = own * (0.2 / 2 + weight * error)
        np.testing.assert_allclose(balance, balance[0], rtol=1e-3)
        assert own.max() > 1.1 * own.min()


def test_dekm_projects_on_fishers_discriminants():
    blocks, _ = overlapping(widths=(6, 5))
    result = as_given(blocks, "dekm", tol=0)
    for block, axes in zip(blocks, result.fit.rule.maps, strict=True):
        within = residuals(block, result.labels)
        fisher = scipy.linalg.eigh(within.T @ within, block.T @ block)[1][:, :2]
        assert scipy.linalg.subspace_angles(axes, fisher).max() < 1e-2


def test_mspl_drops_a_corrupted_view_of_one_sample():
    blocks, truth = overlapping(widths=(5, 5, 5), spread=0.5)
    blocks[0][0] = 8 * blocks[0][1]
    result = as_given(blocks, "mspl")
    weights = result.fit.outputs["sample_weights"]
    assert weights["weight_v0"][0] < 1e-3 < 0.99 < weights["weight_v1"][0]
    assert ari(result.labels, truth) == 1
    assert ari(as_given(blocks, "concat-kmeans").labels, truth) < 1


@pytest.mark.parametrize("hard", [False, True])
def test_mspl_falls_within_each_stage(hard):
    curve = as_given(overlapping(spread=3.0)[0], "mspl", 5, hard=hard).fit.curve
    assert len(set(curve.series["pace"])) == 10
    assert (np.diff(curve.values)[np.diff(curve.series["pace"]) == 0] < 1e-5).all()


@pytest.mark.parametrize("spherical", [False, True])
def test_co_em_kmeans_takes_its_centres_from_the_other_view(spherical):
    blocks, truth = overlapping()
    blocks = [(unit(x) if spherical else x).astype(np.float32) for x in blocks]
    labels = np.array([np.random.default_rng(0).permutation(truth), truth])
    state = Clustering(blocks, labels[0], 3)
    co_em_kmeans.update_view(state, labels, 0, spherical)
    means = np.array([blocks[0][truth == c].mean(axis=0) for c in range(3)])
    np.testing.assert_allclose(state.centres[0], unit(means) if spherical else means, atol=1e-5)
    np.testing.assert_array_equal(labels[0], squared_distances(blocks[0], state.centres[0]).argmin(axis=1))


def test_spherical_co_em_kmeans_ignores_length():
    blocks, truth = overlapping(spread=0.3)
    stretched = [x * np.exp(2 * noise(150, 1, seed)) for seed, x in enumerate(blocks)]
    assert ari(as_given(stretched, "co-em-kmeans", spherical=True).labels, truth) == 1
    assert ari(as_given(stretched, "co-em-kmeans").labels, truth) < 0.5


def test_co_em_separates_equal_means_by_their_variances():
    truth = np.arange(400) % 2
    blocks = [noise(400, 10, seed) * (1 + 3 * truth[:, None]) for seed in (0, 1)]
    assert ari(as_given(blocks, "co-em", 2).labels, truth) > 0.95
    assert ari(as_given(blocks, "concat-kmeans", 2).labels, truth) < 0.2


def test_co_em_estimates_a_view_from_the_other_views_posterior():
    rng, truth = np.random.default_rng(0), np.arange(200) % 2
    sure = rng.poisson(np.array([[30, 1], [1, 30]])[truth])
    vague = rng.poisson(np.array([[1.0, 0.6, 0.2], [0.2, 0.6, 1.0]])[truth])
    views = [view("sure", sp.csr_array(sure)), view("vague", sp.csr_array(vague))]
    result = fit(views, "co-em", 2, params={"family": "multinomial"})
    counts = np.array([1 + vague[truth == c].sum(axis=0) for c in (0, 1)])
    rates = np.exp(result.fit.rule.components[1].linear.T)
    np.testing.assert_allclose(
        rates[np.argsort(-rates[:, 0])], counts / counts.sum(axis=1, keepdims=True), atol=2e-3
    )


def test_multinomial_co_em_refuses_negative_values():
    with pytest.raises(InputError, match="'v0'"):
        as_given(overlapping()[0], "co-em", family="multinomial")


def test_dmod_tells_class_outliers_from_attribute_outliers():
    blocks, _ = overlapping(widths=(6, 6), spread=0.4)
    blocks[0][[0, 1, 2, 3]] = blocks[0][[1, 0, 3, 2]]
    for block in blocks:
        block[10:13] += 1.5 * noise(3, 6)
    table, rows = as_given(blocks, "dmod").fit.outputs["outliers"], np.arange(150)
    assert set(np.argsort(-table["class"])[:4]) == {0, 1, 2, 3}
    assert set(np.argsort(-table["attribute"])[:3]) == {10, 11, 12}
    assert roc_auc_score((rows < 4) | np.isin(rows, [10, 11, 12]), table["score"]) > 0.99


def test_dmod_scores_do_not_depend_on_numbering():
    labels, spread = np.random.default_rng(0).integers(3, size=(2, 50)), np.abs(noise(2, 50))
    renumbered = np.array([labels[0], (labels[1] + 1) % 3])
    np.testing.assert_allclose(
        *(dmod.outlier_scores(own, spread, 3, 0.1)["score"] for own in (labels, renumbered))
    )
