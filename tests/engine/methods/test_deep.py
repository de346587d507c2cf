"""What sets each deep method apart from its lookalikes."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from sklearn.metrics import adjusted_rand_score as ari

from tests.engine import support
from tests.engine.support import planted, view
from viewfuse_engine import solvers
from viewfuse_engine.errors import InputError
from viewfuse_engine.methods.deep import dec
from viewfuse_engine.model import Model
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.prepare.prepared import Prepared

SMALL = {"hidden": [32], "steps": 80, "learning_rate": 0.02}


def fit(views, method, k=3, spec=None, **params):
    usual = {} if method in ("deep-nmf", "wdmf") else SMALL
    return support.fit(views, method, k, params=usual | params, **spec or {})


def series(result, name):
    return np.array(result.fit.curve.series[name])


def within_share(result):
    """Of the embedding's variance."""
    x, labels = result.fit.embedding, result.labels
    return (
        sum(x[labels == c].var(axis=0).sum() * (labels == c).mean() for c in set(labels))
        / x.var(axis=0).sum()
    )


def nuisance(n=400, count=2):
    """Every view shows the classes faintly, and groups of its own strongly."""
    rng, truth, blocks = np.random.default_rng(0), np.arange(n) % 3, []
    for _ in range(count):
        own = np.repeat(rng.choice([-1.0, 1.0], (n, 2)), 5, axis=1)
        blocks.append(np.c_[np.eye(3)[truth], own] + 0.15 * rng.standard_normal((n, 13)))
    return [view(f"v{v}", x) for v, x in enumerate(blocks)], truth


def without(views, lacking):
    kept = [np.flatnonzero(lacking != v) for v in range(len(views))]
    return [replace(own.restrict(rows), rows=rows) for own, rows in zip(views, kept, strict=True)]


def alone(views, v):
    return [own if i == v else own.take(np.empty(0, int)) for i, own in enumerate(views)]


def test_ae_kmeans_tightens_clusters_without_shrinking_the_codes():
    views = planted(150, spread=2.0)[0]
    plain, pulled = (fit(views, "ae-kmeans", clustering=weight, pretrain_steps=40) for weight in (0, 1))
    assert within_share(pulled) < 0.5 * within_share(plain)
    assert pulled.fit.embedding.var(axis=0).sum() == pytest.approx(2, rel=0.01)
    assert list(plain.fit.curve.series) == ["reconstruction"]


def test_dec_targets_match_a_worked_case():
    soft = dec.soft_labels(torch.tensor([[0.0], [0.0], [1.0]]), torch.tensor([[0.0], [1.0]]))
    np.testing.assert_allclose(soft, np.array([[2, 1], [2, 1], [1, 2]]) / 3, rtol=1e-6)
    # The soft sizes are 5/3 and 4/3.
    np.testing.assert_allclose(
        dec.sharpened(soft), [[16 / 21, 5 / 21], [16 / 21, 5 / 21], [1 / 6, 5 / 6]], rtol=1e-6
    )


def test_dec_sharpens_its_labels_and_drops_the_decoders():
    views = planted(150, spread=2.0)[0]
    start, end = (fit(views, "dec", pretrain_steps=40, steps=steps) for steps in (2, 80))
    sure = [
        dec.soft_labels(*map(torch.tensor, (r.fit.embedding, np.hstack(r.fit.rule.centres))))
        for r in (start, end)
    ]
    assert sure[1].amax(1).mean() > sure[0].amax(1).mean() + 0.05
    assert np.abs(end.fit.rule.centres - start.fit.rule.centres).max() > 0.1
    assert series(end, "reconstruction")[-1] == 0 < series(end, "divergence")[-1]


def test_shared_ae_rebuilds_a_hidden_view():
    views, _ = nuisance()
    views[1] = view("v1", views[0].data[:, ::-1] * np.linspace(-1, 1, 13))
    hiding, plain = (fit(views, "shared-ae", dropout=chance) for chance in (1 / 3, 0))
    errors = [np.max(r.fit.outputs["cross_prediction"]["error_of_the_others"]) for r in (hiding, plain)]
    assert errors[0] < min(0.15, 0.7 * errors[1])


@pytest.mark.parametrize("method", ["dcca", "dccae", "dgcca"])
def test_correlation_finds_what_the_views_share(method):
    views, truth = nuisance()
    result = fit(views, method)
    assert ari(result.labels, truth) > 0.9
    assert ari(support.fit(views, "concat-kmeans").labels, truth) < 0.1


def test_dcca_finds_a_link_that_is_not_linear():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (400, 2))
    views = [view("x", x), view("squares", x**2 + 0.02 * rng.standard_normal(x.shape))]
    deep, linear = (fit(views, "dcca", hidden=hidden, noise=0, weight_decay=0) for hidden in ([32], []))
    assert deep.fit.outputs["correlations"]["correlation"].min() > 0.9
    assert linear.fit.outputs["correlations"]["correlation"].max() < 0.3


@pytest.mark.parametrize("method", ["dcca", "dgcca"])
def test_linear_encoders_reach_the_canonical_correlations(method):
    rng = np.random.default_rng(0)
    shared = rng.standard_normal((300, 2)) * [1.0, 0.5]
    blocks = [shared @ rng.standard_normal((2, d)) + rng.standard_normal((300, d)) for d in (5, 6)]
    first, second = (np.linalg.qr(x - x.mean(axis=0))[0] for x in blocks)
    exact = {"hidden": [], "noise": 0, "held_out": 0, "batch_size": 300, "steps": 120, "learning_rate": 0.05}
    result = fit([view(f"v{v}", x) for v, x in enumerate(blocks)], method, **exact)
    expected = np.linalg.svd(first.T @ second)[1][:2]
    np.testing.assert_allclose(result.fit.outputs["correlations"]["correlation"], expected, atol=0.01)
    misfit = 1 - expected.mean() if method == "dcca" else (1 - expected.mean()) / 2
    assert result.fit.curve.values[-1] == pytest.approx(misfit, abs=0.01)


def test_correlation_has_finite_gradients_for_equal_and_constant_outputs():
    outputs = torch.randn(1, 50, 4, generator=torch.Generator().manual_seed(0)).repeat(2, 1, 1)
    outputs[:, :, 0] = 1
    total = solvers.correlation.total(
        solvers.correlation.whitened(outputs.requires_grad_(), torch.ones(2, 50, 1))
    )
    assert total.item() == pytest.approx(3, abs=0.01)
    assert torch.autograd.grad(total, outputs)[0].isfinite().all()


def test_training_stops_when_held_out_samples_gain_nothing():
    rng = np.random.default_rng(0)
    result = fit(
        [view(name, rng.standard_normal((500, 20))) for name in "ab"], "dcca", steps=2000, patience=2
    )
    assert result.fit.curve.converged and len(result.fit.curve.values) < 15
    assert series(result, "held-out misfit").min() > 0.7


def test_dccae_is_dcca_with_a_reconstruction_term():
    views, _ = nuisance(200)
    np.testing.assert_array_equal(
        fit(views, "dccae", reconstruction=0, steps=10).fit.embedding,
        fit(views, "dcca", steps=10).fit.embedding,
    )
    light, heavy = (fit(views, "dccae", reconstruction=weight) for weight in (0.1, 10))
    assert series(heavy, "reconstruction")[-1] / 10 < 0.7 * series(light, "reconstruction")[-1] / 0.1
    assert series(heavy, "misfit")[-1] > series(light, "misfit")[-1]


def test_dgcca_shows_the_view_that_shares_nothing():
    views, _ = nuisance(count=3)
    views.append(view("noise", np.random.default_rng(1).standard_normal((400, 13))))
    misfits = fit(views, "dgcca").fit.outputs["misfits"]["misfit"]
    assert misfits[3] > 0.7 > 0.3 > misfits[:3].max()


def test_deep_nmf_unfolds_the_kl_rule_and_gains_from_training():
    rng = np.random.default_rng(0)
    w = rng.dirichlet(np.full(3, 0.3), 150)
    views = [view(name, rng.poisson(8 * w @ rng.dirichlet(np.ones(12), 3))) for name in "ab"]
    tied = fit(views, "deep-nmf", trained_layers=0, layers=3, steps=2)
    net, prepared = tied.fit.rule.encoder.network, [Prepared(v, tied.model.transforms[v.name]) for v in views]
    stacked, present = tied.fit.rule.intake.stack(prepared, 150)
    x, h, w = np.hstack(stacked), np.hstack(net.tied), np.full((150, 3), 1 / 3)
    for _ in range(3):
        w = w * ((x / (w @ h)) @ h.T) / (h.sum(axis=1) + net.sparsity)
    np.testing.assert_allclose(net.coefficients(stacked, present), w, atol=1e-4)

    frozen, trained = (fit(views, "deep-nmf", steps=60, learning_rate=rate) for rate in (1e-9, 0.05))
    assert trained.fit.curve.values[-1] < 0.97 * frozen.fit.curve.values[-1]
    assert not np.allclose(*trained.fit.rule.encoder.network.untied, atol=0.01)
    assert np.min(trained.fit.rule.encoder.network.untied) >= 0


def test_wdmf_follows_noisy_tags_and_then_needs_none():
    views, truth = nuisance(300)
    rng = np.random.default_rng(0)
    tags = np.repeat(np.eye(3), 5, axis=1)[truth] != (rng.random((300, 15)) < 0.3)
    views = [views[0], view("tags", tags)]
    result = fit(views, "wdmf", steps=120, learning_rate=0.02, smoothness=1, sparsity=0.01)
    assert result.fit.used["tags"] == "tags"
    assert ari(result.labels, truth) > 0.95 > 0.8 > ari(support.fit(views, "concat-kmeans").labels, truth)
    np.testing.assert_array_equal(result.model.predict(alone(views, 0), 300, Monitor()).labels, result.labels)
    weights = result.fit.outputs["feature_weights"]["weight"]
    assert weights[3:].max() < 0.2 * weights[:3].max()
    with pytest.raises(InputError, match=r"params\.tags"):
        fit(views, "wdmf", tags="labels")


@pytest.mark.parametrize("method", ["dimc", "shared-ae", "dgcca", "contrastive-mvc", "one-net"])
def test_labels_ignore_which_views_a_sample_has(method):
    views, truth = planted(240, spread=1.0, widths=(8, 8))
    lacking = np.random.default_rng(0).choice([0, 1, -1], 240)
    staged = {"pretrain_steps": 20} if method == "dimc" else {}
    assert ari(fit(without(views, lacking), method, steps=40, **staged).labels, truth) > 0.95


def test_dimc_draws_the_codes_to_a_factorization_that_is_smooth_on_the_graphs():
    views = planted(150, spread=3.0)[0]
    rough, smooth = (fit(views, "dimc", pretrain_steps=20, smoothness=weight) for weight in (0, 10))
    coupling = series(rough, "coupling")[2:]
    assert coupling[-1] < 0.7 * coupling[0]
    near = solvers.neighbours.among(views[0].data, 5).indices
    gaps = [np.square(r.fit.embedding[near] - r.fit.embedding[:, None]).mean() for r in (rough, smooth)]
    assert gaps[1] < 0.8 * gaps[0]
    assert smooth.fit.embedding.min() >= 0


def test_contrast_matches_its_definition():
    rng = np.random.default_rng(0)
    codes, logits, has = rng.standard_normal((2, 7, 4)), rng.standard_normal((2, 7, 3)), np.ones((2, 7, 1))
    has[0, 5] = has[1, 6] = 0

    def picking(pairs, temperature):
        unit = np.concatenate(pairs) / np.linalg.norm(np.concatenate(pairs), axis=1, keepdims=True)
        odds = np.exp(unit @ unit.T / temperature) * (1 - np.eye(len(unit)))
        return -np.log(np.roll(odds, len(unit) // 2, axis=1).diagonal() / odds.sum(axis=1)).mean()

    terms = solvers.losses.contrast(*(torch.tensor(x).float() for x in (codes, logits, has)), 1, 0.5)
    shares = solvers.weighting.softmax(logits[:, :5])
    sizes = shares.mean(axis=1)
    expected = [
        picking(codes[:, :5], 0.5),
        picking(shares.mT, 1),
        2 * np.log(3) + (sizes * np.log(sizes)).sum(),
    ]
    np.testing.assert_allclose([term.item() for term in terms.values()], expected, atol=1e-5)


def test_contrastive_codes_retrieve_their_class_in_the_other_view():
    views, truth = nuisance()
    first, second = np.hsplit(fit(views, "contrastive-mvc").fit.embedding, 2)
    assert (truth[(first[:200] @ second[200:].T).argmax(axis=1) + 200] == truth[:200]).mean() > 0.95


def test_one_net_has_one_size_and_reads_noise_least():
    sizes = {
        fit(planted(widths=w)[0], "one-net", steps=2).fit.used["n_weights"] for w in [(3, 90), (5,) * 50]
    }
    assert len(sizes) == 1
    views, truth = planted(200, widths=(6, 6, 6, 6))
    views[3] = view("noise", np.random.default_rng(1).standard_normal((200, 6)))
    result = fit(views, "one-net")
    assert result.fit.weights.values[3] < 0.9 * result.fit.weights.values[:3].min()
    assert ari(result.model.predict(alone(views, 1), 200, Monitor()).labels, truth) == 1


def test_a_sample_is_fitted_and_everyone_is_placed(tmp_path):
    views, truth = planted(600)
    result = fit(views, "ae-kmeans", sample_size=100, pretrain_steps=10, steps=10)
    assert (result.fit.used["sample_size"], ari(result.labels, truth)) == (100, 1)
    result.model.save(tmp_path)
    assert {file.suffix for file in tmp_path.iterdir()} == {".json", ".safetensors"}
    assert Model.load(tmp_path).embed(views, 600, Monitor())[1].shape == (600, 20)


def test_a_wide_view_keeps_the_columns_that_vary_most():
    views, truth = planted()
    views[0] = view("wide", sp.hstack([sp.csr_array((60, 50_000)), sp.csr_array(views[0].data)]))
    result = fit(views, "shared-ae", spec={"prepare": {"wide": "none"}}, steps=10)
    assert ari(result.model.predict(alone(views, 0), 60, Monitor()).labels, truth) == 1
    assert any("1,024" in warning for warning in result.warnings)
