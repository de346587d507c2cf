"""The factorization cores against their formulas, worked densely in double precision."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import nnls
from sklearn.decomposition import NMF

from viewfuse_engine.monitor import Monitor
from viewfuse_engine.solvers import hals, terms
from viewfuse_engine.solvers.coupling import Consensus, Roughness, SampleLengths
from viewfuse_engine.solvers.descent import descend
from viewfuse_engine.solvers.operands import Data, Filled
from viewfuse_engine.solvers.symmetric_nmf import End, Network, Tie, sweep


def random(*shape, seed=0):
    return np.random.default_rng(seed).random(shape, np.float32)


def low_rank(n=80, d=30, rank=3):
    return (random(n, rank, seed=1) ** 3 @ random(rank, d, seed=2) ** 3).astype(np.float32)


def started(kind, x, gauge="none", rank=3, **options):
    term = kind(Data(x), random(rank, x.shape[0], seed=3), random(rank, x.shape[1], seed=4), gauge, **options)
    term.start()
    return term


def settled(term, sweeps=300):
    descend([term.w, term.h], term.step, monitor := Monitor(), sweeps, 0.0)
    return monitor.curve.values


@pytest.mark.parametrize("solver", ["hals", "multiplicative", "projected-gradient"])
def test_each_solver_reaches_the_non_negative_least_squares_solution(solver):
    h, x, w = random(5, 12) ** 4, random(300, 12, seed=1), random(5, 300, seed=2)
    for _ in range(1500):
        hals.lower(w, h @ h.T, h @ x.T, solver=solver)
    np.testing.assert_allclose(w.T, [nnls(h.T, row)[0] for row in x], atol=0.01)


def test_the_multiplicative_solver_is_lee_and_seungs_rule():
    term = started(terms.Term, x := low_rank(), solver="multiplicative")
    w, h = term.w.T.astype(float), term.h.astype(float)
    w *= x @ h.T / (w @ h @ h.T)
    h *= w.T @ x / (w.T @ w @ h)
    term.step()
    np.testing.assert_allclose(term.w.T, w, rtol=1e-4)
    np.testing.assert_allclose(term.h, h, rtol=1e-4)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_it_reaches_scikit_learns_error_in_fewer_sweeps(form):
    x = low_rank(rank=6) + 0.05 * random(80, 30)
    x = form(x * (x > 0.1))
    term = started(terms.Term, x, rank=4)
    theirs = NMF(4, init="custom").fit(x, W=term.w.T.copy(), H=term.h.copy())
    errors = np.sqrt(np.array(settled(term)) / term.scale)
    assert errors[: theirs.n_iter_ // 2].min() <= theirs.reconstruction_err_ * 1.0001


def formula(term, x):
    model = term.w.T.astype(float) @ term.h
    squares, width = (x - model) ** 2, term.width
    match term:
        case terms.Divergence():
            return (x * np.log(np.where(x > 0, x, 1) / model) - x + model).sum(axis=1)
        case terms.Absolute():
            return np.sqrt(squares + width**2).sum(axis=1)
        case terms.SampleNorms():
            return np.sqrt(squares.sum(axis=1) + width**2)
        case terms.Correntropy():
            return (2 * width**2 * (1 - np.exp(-squares / (2 * width**2)))).sum(axis=1)
        case terms.SampleCorrentropy():
            return 2 * width**2 * (1 - np.exp(-squares.sum(axis=1) / (2 * width**2)))
        case terms.Masked() | terms.DoubtedZeros():
            return (np.where(x > 0, 1, 0.2) * squares).sum(axis=1)
    return squares.sum(axis=1)


CASES = [
    *((kind, np.asarray) for kind in (*terms.LOSSES.values(), terms.Masked)),
    *((kind, sp.csr_array) for kind in (terms.Term, terms.Divergence, terms.SampleNorms, terms.DoubtedZeros)),
]


@pytest.mark.parametrize(("kind", "form"), CASES)
def test_every_plain_step_lowers_the_stated_loss_within_its_gauge(kind, form):
    x = random(40, 12) * (random(40, 12, seed=1) > 0.4)
    options = {
        terms.Masked: {"cell_weights": np.where(x > 0, 1, 0.2).astype(np.float32)},
        terms.DoubtedZeros: {"zero_weight": 0.2},
    }.get(kind, {})
    importance, pull = 0.5 + random(40), 0.3 * random(3, 40, seed=5)
    for gauge in ["h-simplex"] if kind is terms.Divergence else ["h-simplex", "h-sphere", "w-sphere"]:
        term, values = started(kind, form(x), gauge, importance=importance, **options), []
        for _ in range(15):
            loss = term.step(0.3, pull)
            assert loss == pytest.approx(term.scale * importance @ formula(term, x), rel=1e-4)
            values.append(loss + (0.3 * term.w**2 - 2 * pull * term.w).sum(dtype=float))
        assert np.diff(values).max() < 1e-4 and values[-1] < values[0] - 0.01
        sizes, fixed = {
            "h-simplex": (term.h.sum(axis=1), x.sum() / 40),
            "h-sphere": ((term.h**2).sum(axis=1), (x**2).sum() / 40),
            "w-sphere": ((term.w**2).sum(axis=1), 40 / 3),
        }[gauge]
        # Correntropy sizes its gauge by the part of the data that it trusts.
        trusting = kind in (terms.Correntropy, terms.SampleCorrentropy)
        np.testing.assert_allclose(sizes, sizes[0] if trusting else fixed, rtol=1e-4)
        assert min(term.w.min(), term.h.min()) >= 0


def test_a_kl_step_keeps_the_sum_of_each_row():
    term = started(terms.Divergence, x := low_rank())
    term.fold_in()
    np.testing.assert_allclose((term.w.T @ term.h).sum(axis=1), x.sum(axis=1), rtol=1e-4)


@pytest.mark.parametrize(
    ("kind", "wrong"),
    [(terms.SampleNorms, np.arange(80)[:, None] < 3), (terms.Absolute, random(80, 30, seed=7) < 0.04)],
)
def test_robust_losses_are_bent_far_less_by_their_kind_of_outlier(kind, wrong):
    clean = low_rank()
    wrong = np.broadcast_to(wrong, clean.shape)
    x = clean + 2 * wrong * random(80, 30, seed=8) ** (3 if kind is terms.SampleNorms else 0.2)

    def error(kind):
        settled(term := started(kind, x))
        return np.abs(term.w.T @ term.h - clean)[~wrong].mean()

    assert error(kind) < 0.3 * error(terms.Term)


def test_filled_rows_act_as_if_they_were_stored():
    x, rows, fill = sp.csr_array(low_rank(10)), np.arange(0, 20, 2), random(30)
    whole = np.tile(fill, (20, 1))
    whole[rows] = x.toarray()
    filled, w, h = Filled(x, rows, 20, fill), random(3, 20), random(3, 30)
    np.testing.assert_allclose(filled.across(h), h @ whole.T, rtol=1e-5)
    np.testing.assert_allclose(filled.down(w), w @ whole, rtol=1e-5)
    np.testing.assert_allclose(filled.norms, (whole**2).sum(axis=1), rtol=1e-5)


def test_the_consensus_objective_and_its_centre():
    xs, rows, weights = (
        [low_rank(40), random(30, 8)],
        [np.arange(40), np.arange(10, 40)],
        np.array([0.5, 1.5]),
    )
    parts = [started(terms.Term, x, "h-simplex", importance=0.5 + random(len(x))) for x in xs]
    ring = (np.roll(np.eye(40, dtype=np.float32), 1, 0) + np.roll(np.eye(40, dtype=np.float32), -1, 0)) / 2
    model = Consensus(
        parts, [None, rows[1]], 40, weights, 2.0, [Roughness(sp.csr_array(ring), 0.7), SampleLengths(0.1)]
    )
    values = [model.sweep() for _ in range(20)]
    first, second = (part.w for part in parts)
    penalties = [
        0.7 * np.trace(first @ (np.eye(40) - ring) @ first.T),
        0.1 * np.linalg.norm(second, axis=0).sum(),
    ]
    expected, slope = weights @ penalties, np.zeros((3, 40))
    for part, x, own, weight in zip(parts, xs, rows, weights, strict=True):
        gaps = part.w - model.centre[:, own]
        expected += weight * part.importance @ (part.scale * formula(part, x) + 2.0 * (gaps**2).sum(axis=0))
        slope[:, own] += weight * part.importance * gaps
    assert values[-1] == pytest.approx(expected, rel=1e-4)
    assert np.diff(values).max() < 0 and np.abs(slope).max() < 1e-5


@pytest.mark.parametrize("by_pairs", [False, True])
def test_the_symmetric_objective(by_pairs):
    graphs = [a + a.T for a in (random(12, 12), random(9, 9))]
    networks = [Network(sp.csr_array(a), random(3, len(a), seed=1)) for a in graphs]
    readings = [random(5, 12) / 6, np.eye(9, dtype=np.float32)[:5]]
    tie = Tie(
        *(End(n, Data(sp.csr_array(r))) for n, r in zip(networks, readings, strict=True)), 4.0, by_pairs
    )
    values = [sweep(networks, [tie]) for _ in range(30)]
    y, z = (r @ n.f.T for n, r in zip(networks, readings, strict=True))
    losses = sum(((a - n.f.T @ n.f) ** 2).sum() for a, n in zip(graphs, networks, strict=True))
    assert values[-1] == pytest.approx(
        losses + 4 * ((y @ y.T - z @ z.T if by_pairs else y - z) ** 2).sum(), 1e-4
    )
    assert np.diff(values).max() < 0
    before = tie.value()
    networks[0].f[...] = networks[0].f[::-1].copy()
    assert (tie.value() == pytest.approx(before, 1e-3)) == by_pairs
