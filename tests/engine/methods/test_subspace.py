"""The methods that find a shared linear representation."""

import numpy as np
import pytest
import scipy.optimize

from tests.engine.methods.common import (
    ari,
    as_given,
    assert_same_geometry,
    fit,
    leading,
    noise,
    overlapping,
    unit,
    view,
)
from viewfuse_engine.methods.subspace import convex
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.solvers import anchor_codes, self_expression


@pytest.mark.parametrize("objective", ["maxvar", "sumcor"])
def test_cca_finds_a_weak_shared_direction_under_strong_private_ones(objective):
    truth = np.arange(400) % 2
    blocks = [
        np.column_stack([2 * truth + 0.2 * noise(400, 1, seed)[:, 0], 4 * noise(400, 3, seed + 2)])
        for seed in (0, 1)
    ]
    assert ari(as_given(blocks, "cca", 2, objective=objective).labels, truth) > 0.95
    assert ari(as_given(blocks, "concat-kmeans", 2).labels, truth) < 0.1


@pytest.mark.parametrize(("objective", "offset"), [("maxvar", 2), ("sumcor", 0)])
def test_cca_of_two_views_reaches_their_canonical_correlations(objective, offset):
    blocks, _ = overlapping()
    first, second = (np.linalg.qr(block)[0] for block in blocks)
    correlations = np.linalg.svd(first.T @ second, compute_uv=False)[:2]
    mixed = [blocks[0] @ noise(4, 4) + 7, blocks[1]]
    result = as_given(mixed, "cca", objective=objective, ridge=0, dimensions=2)
    assert result.fit.curve.values[-1] == pytest.approx(offset + correlations.sum(), rel=1e-4)


def test_subspace_restrains_the_dominant_view():
    blocks, _ = overlapping(widths=(6, 6), spread=1.0)
    joined = np.hstack([1.3 * blocks[0], blocks[1]]) / 150**0.5
    monitor = Monitor()
    to_scores, loadings = convex.factorise(joined.T @ joined, [6, 6], 3, convex.Params(shrinkage=1), monitor)
    scores, penalty = joined @ to_scores, 2**0.5 * np.linalg.svd(joined, compute_uv=False)[3]

    def objective(scores, loadings):
        largest = max(np.square(part).sum() for part in loadings)
        return (
            np.square(joined - scores @ np.hstack(loadings)).sum()
            + penalty * (np.square(scores).sum() + largest)
        ) / 2

    assert monitor.curve.values[-1] == pytest.approx(objective(scores, loadings))
    # Shrunken PCA is what equal multipliers would give.
    left, spread, right = np.linalg.svd(joined, full_matrices=False)
    kept = np.maximum(spread - penalty / 2**0.5, 0)
    shrunken = left * np.sqrt(kept / 2**0.5), np.split(np.sqrt(kept * 2**0.5)[:, None] * right, 2, axis=1)
    assert objective(scores, loadings) < 0.98 * objective(*shrunken)
    assert monitor.curve.series["gap"][-1] < 1e-3 * monitor.curve.values[-1]


def test_lmvsc_codes_solve_their_quadratic_programme():
    x, anchors = noise(5, 4).astype(np.float32), noise(9, 4, seed=1).astype(np.float32)
    for row, code in zip(x, anchor_codes.code(x, anchors, 0.3).toarray(), strict=True):
        solved = scipy.optimize.minimize(
            lambda z, row=row: np.square(row - z @ anchors).sum() + 0.3 * z @ z,
            np.full(9, 1 / 9),
            bounds=[(0, 1)] * 9,
            constraints={"type": "eq", "fun": lambda z: z.sum() - 1},
            tol=1e-10,
        )
        np.testing.assert_allclose(code, solved.x, atol=5e-3)


def test_lmvsc_embeds_the_anchor_graph():
    blocks, _ = overlapping()
    result = as_given(blocks, "lmvsc", n_anchors=12)
    maps = result.fit.rule.maps
    codes = np.hstack(
        [anchor_codes.code(x, own.anchors, 0.1).toarray() for x, own in zip(blocks, maps, strict=True)]
    )
    assert_same_geometry(result.fit.embedding, unit(leading(codes / codes.sum(axis=0) @ codes.T, 3)))


def test_pairwise_sparse_subspace_separates_subspaces_with_equal_means():
    rng, truth = np.random.default_rng(0), np.arange(120) % 3
    position = rng.standard_normal((120, 3))
    blocks = [np.einsum("ij,ijk->ik", position, rng.standard_normal((3, 3, 15))[truth]) for _ in range(2)]
    assert ari(as_given(blocks, "pairwise-sparse-subspace", affine=False).labels, truth) == 1
    assert ari(fit([view("a", blocks[0]), view("b", blocks[1])], "concat-kmeans").labels, truth) < 0.3


def coefficients(blocks, fusion):
    found = self_expression.fused_lasso(blocks, 0.1, fusion, 3000, Monitor(), tol=1e-5)
    return [own.toarray() for own in found]


def assert_lasso(slope, solution):
    """The optimality conditions of a lasso with penalty 0.1 and a diagonal of 0."""
    assert solution.any() and not solution.diagonal().any()
    np.testing.assert_allclose(slope[solution != 0], 0.1 * np.sign(solution[solution != 0]), atol=1e-3)
    assert np.abs(slope - np.diag(np.diag(slope))).max() < 0.1 + 1e-3


def test_pairwise_sparse_coefficients_from_separate_to_equal():
    blocks = [unit(x).astype(np.float32) for x in overlapping(40, widths=(6, 8, 50))[0]]
    for x, own in zip(blocks, coefficients(blocks, 0), strict=True):
        assert_lasso((x - own @ x) @ x.T, own)
    shared, *others = coefficients(blocks, 10)
    np.testing.assert_allclose(others, [shared, shared], atol=1e-6)
    assert_lasso(np.mean([(x - shared @ x) @ x.T for x in blocks], axis=0), shared)
