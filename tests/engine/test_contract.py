"""What every method in the catalogue promises. A method's own data and exemptions are in terms/."""

import inspect
import subprocess
import sys
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.metrics import adjusted_rand_score

from tests.engine import support
from tests.engine.support import view
from tests.engine.terms import Terms, declared
from viewfuse_engine import fitting
from viewfuse_engine.datasets.view import View
from viewfuse_engine.errors import Cancelled, InputError
from viewfuse_engine.methods import catalogue
from viewfuse_engine.methods.declaration import Problem, Shape
from viewfuse_engine.model import Model
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.prepare.prepared import Prepared
from viewfuse_engine.spec import FitSpec, Plan

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@dataclass
class Subject:
    method: Any
    terms: Terms

    @property
    def can(self):
        return self.method.capabilities

    def planted(self, views=3, **shape):
        return self.terms.planted(min(views, self.can.max_views or views), **shape)

    def fit(self, views, k=3, params=None, **spec):
        k = None if self.can.n_clusters == "finds" else k
        return support.fit(views, self.method.id, k, params=self.terms.params | (params or {}), **spec)

    def overlapping(self):
        """Groups that no method separates cleanly, so that seeds and iterations matter."""
        views, _ = self.planted(n=120)
        rng = np.random.default_rng(1)
        return [blurred(v, rng) for v in views]

    def refusal(self, views, **spec):
        with pytest.raises(InputError) as refused:
            self.fit(views, **spec)
        return refused.value


@pytest.fixture(params=list(catalogue.all_methods()))
def subject(request):
    terms = declared().get(request.param, Terms())
    if reason := terms.exempt.get(request.node.originalname.removeprefix("test_")):
        pytest.skip(reason)
    return Subject(catalogue.find(request.param), terms)


def blurred(original, rng):
    data = original.data
    if original.kind == "graph":
        noise = sp.random_array(data.shape, density=0.05, rng=rng)
        noise = sp.triu(noise, 1) * data.max()
        return view(original.name, data + noise + noise.T, "graph")
    data = data.toarray() if original.sparse else data
    noisy = data + 0.8 * data.std() * rng.standard_normal(data.shape)
    return view(original.name, np.abs(noisy) if data.min() >= 0 else noisy)


def reordered(original, order):
    data = original.data[order]
    return replace(original, data=data[:, order] if original.kind == "graph" else data)


def cliques(truth, name="links"):
    return view(name, sp.csr_array((truth[:, None] == truth) - np.eye(len(truth))), "graph")


def word_counts(truth, name, seed):
    """Each group has 20 words of its own, and all share 40 more."""
    rng, k = np.random.default_rng(seed), truth.max() + 1
    rates = np.hstack([np.repeat(np.eye(k), 20, axis=1) * 1.2 + 0.01, np.full((k, 40), 0.05)])
    return view(name, sp.csr_array(rng.poisson(rates[truth])))


def absent(original):
    return original.take(np.empty(0, int))


def same_partition(a, b):
    return adjusted_rand_score(a, b) == 1


def shares(result):
    values = np.asarray(result.fit.weights.values, float)
    return values / values.sum()


def assert_valid(result, k):
    assert result.labels.min() >= -1
    assert k is None or result.labels.max() < k
    assert np.isfinite(shares(result)).all()


def test_finds_planted_clusters(subject):
    for count, k, seed in [(3, 3, 0), (2, 4, 1), (1, 2, 2)]:
        if count >= subject.can.min_views:
            views, truth = subject.planted(count, n=25 * k, k=k, seed=seed)
            assert same_partition(subject.fit(views, k).labels, truth)


def test_same_seed(subject):
    first = subject.fit(subject.overlapping(), seed=7)
    subject.fit(subject.planted()[0], seed=8)
    again = subject.fit(subject.overlapping(), seed=7)
    np.testing.assert_array_equal(first.labels, again.labels)
    np.testing.assert_array_equal(shares(first), shares(again))


def test_an_earlier_fit_of_the_same_views_changes_nothing(subject):
    views = subject.overlapping()
    subject.fit(views, 4, seed=1)
    np.testing.assert_array_equal(subject.fit(views).labels, subject.fit(subject.overlapping()).labels)


def test_row_order(subject):
    views, _ = subject.planted()
    order = np.random.default_rng(0).permutation(len(views[0].rows))
    shuffled = subject.fit([reordered(v, order) for v in views])
    assert same_partition(shuffled.labels, subject.fit(views).labels[order])


def test_view_order(subject):
    views, _ = subject.planted()
    forwards, backwards = subject.fit(views), subject.fit(views[::-1])
    assert same_partition(forwards.labels, backwards.labels)
    np.testing.assert_allclose(shares(forwards), shares(backwards)[::-1], atol=0.05)


def test_units(subject):
    views, _ = subject.planted()
    usual = subject.fit(views)
    for factor in (1000, 0.001):
        scaled = subject.fit([replace(views[0], data=views[0].data * np.float32(factor)), *views[1:]])
        np.testing.assert_array_equal(scaled.labels, usual.labels)
        np.testing.assert_allclose(shares(scaled), shares(usual), atol=0.02)


def test_reference_labels_cannot_reach_a_fit():
    """A fit is given these and nothing else, and reference labels live only in the dataset."""
    given = [field for kind in (Plan, Problem, Prepared, View) for field in fields(kind)]
    types = [str(field.type) for field in given] + [str(inspect.signature(fitting.run))]
    assert not [text for text in types if "Reference" in text or "Dataset" in text]
    assert not [
        name for name in [*(field.name for field in given), *FitSpec.model_fields] if "reference" in name
    ]


def test_inputs_are_not_modified(subject):
    def contents():
        prepared = [p for v in views for p in v.memo.values() if isinstance(p, Prepared)]
        matrices = [v.data for v in views] + [p.data for p in prepared]
        return [m.toarray() if sp.issparse(m) else m.copy() for m in matrices]

    views = subject.overlapping()
    before = contents()
    subject.fit(views)
    # Later jobs share the prepared views, so each must still be what its transform gives.
    for prepared in [p for v in views for p in v.memo.values() if isinstance(p, Prepared)]:
        fresh = prepared.transform.apply(prepared.view.data)
        before.append(fresh.toarray() if sp.issparse(fresh) else fresh)
    for now, then in zip(contents(), before, strict=True):
        np.testing.assert_array_equal(now, then)


def test_result_has_what_is_declared(subject):
    views = subject.overlapping()
    result, n, can = subject.fit(views), len(views[0].rows), subject.can
    fit = result.fit
    assert (fit.curve is not None, fit.rule is not None) == (can.curve is not None, can.predict)
    assert (fit.confidence is not None) == can.confidence
    assert (fit.embedding is not None or hasattr(fit.rule, "embed")) == can.embedding
    assert fit.curve is None or len(fit.curve.values) > 0
    assert fit.confidence is None or (
        fit.confidence.shape == (n,) and 0 <= fit.confidence.min() <= fit.confidence.max() <= 1 + 1e-6
    )
    assert fit.embedding is None or (fit.embedding.ndim == 2 and len(fit.embedding) == n)
    assert fit.weights.values.shape == (len(views),)
    assert fit.weights.values.min() >= 0 and fit.weights.values.max() > 0
    assert fit.weights.kind != "fixed" or np.allclose(shares(result), 1 / len(views))
    for table in fit.outputs.values():
        assert len({len(column) for column in table.values()}) == 1


def test_monotone_curve(subject):
    if not (subject.can.curve and subject.can.curve.monotone):
        pytest.skip("It declares no monotone curve.")
    for k in (3, 6):
        values = np.array(subject.fit(subject.overlapping(), k).fit.curve.values)
        rises = np.diff(values) * (1 if subject.can.curve.direction == "decreasing" else -1)
        assert (rises <= subject.terms.slack * np.abs(values).max()).all()


def test_reloaded_model_places_the_training_rows(subject, tmp_path):
    views = subject.overlapping()
    result, n = subject.fit(views), len(views[0].rows)
    result.model.save(tmp_path)
    model = Model.load(tmp_path)
    if not subject.can.predict:
        with pytest.raises(InputError, match="cannot place"):
            model.predict(views, n, Monitor())
        return
    together = model.predict(views, n, Monitor()).labels
    assert (together == result.labels).mean() >= 0.95
    for row in range(0, n, 30):
        assert model.predict([v.take(np.array([row])) for v in views], 1, Monitor()).labels == together[row]


def test_places_new_samples(subject):
    if not subject.can.predict:
        pytest.skip("It declares that it cannot.")
    views, truth = subject.planted(n=90)
    old, new = np.arange(60), np.arange(60, 90)
    result = subject.fit([v.restrict(old) for v in views])
    fresh = [v.take(new) for v in views]
    fresh = [replace(v, data=v.data[:, old]) if v.kind == "graph" else v for v in fresh]
    placed = result.model.predict(fresh, 30, Monitor()).labels
    assert same_partition(np.concatenate([result.labels, placed]), truth)
    # Some samples lack the first view, and all lack the last.
    partial = [fresh[0].take(np.arange(30)), *fresh[1:-1], absent(fresh[-1])]
    if len(partial) > 2:
        partial[0] = replace(fresh[0], data=fresh[0].data[10:], rows=fresh[0].rows[10:])
    assert (result.model.predict(partial, 30, Monitor()).labels == placed).mean() >= 0.9


def test_cancel(subject):
    """Every point of the curve is a chance to stop, and the fit goes no further than the chance taken."""
    points = []
    result = subject.fit(
        subject.overlapping(), monitor=Monitor(lambda m: points.append((m.stage, len(m.curve.values))))
    )
    if result.fit.curve is not None:
        assert {length for _, length in points} >= set(range(1, len(result.fit.curve.values) + 1))
    working = [number for number, (stage, _) in enumerate(points) if stage != "preparing views"]
    assert len(working) > 1
    for last in {working[1], working[len(working) // 2], working[-1]}:
        calls = []

        def listener(_, calls=calls, last=last):
            calls.append(None)
            if len(calls) > last:
                raise Cancelled

        with pytest.raises(Cancelled):
            subject.fit(subject.overlapping(), monitor=Monitor(listener))
        assert len(calls) == last + 1


def awkward(kind, views):
    def each(change):
        return [
            view(v.name, change(v.data.toarray() if v.sparse else v.data), v.kind)
            if v.kind == "features"
            else v
            for v in views
        ]

    rng = np.random.default_rng(0)
    match kind:
        case "noise":
            return each(lambda x: rng.random(x.shape))
        case "two distinct rows":
            return each(lambda x: x[np.arange(len(x)) % 2])
        case "one far outlier":
            return each(lambda x: np.vstack([x[:1] * 1e9, x[1:]]))
        case "one column":
            return each(lambda x: x[:, :1])
        case "more columns than rows":
            return each(lambda x: np.hstack([x, rng.random((len(x), 100))]))
        case "rows of zeros":
            return each(lambda x: x * (np.arange(len(x)) > 9)[:, None])
        case "all constant":
            return each(np.ones_like)


@pytest.mark.parametrize(
    "kind",
    [
        "noise",
        "two distinct rows",
        "one far outlier",
        "one column",
        "more columns than rows",
        "rows of zeros",
        "all constant",
    ],
)
def test_finite_or_a_clear_failure(subject, kind):
    try:
        result = subject.fit(awkward(kind, subject.planted()[0]))
    except InputError as error:
        assert error.code != "numerical_failure"
    else:
        assert_valid(result, None if subject.can.n_clusters == "finds" else 3)


def test_duplicate_rows(subject):
    views, truth = subject.planted(n=90)
    twins = np.flatnonzero(truth == 0)[:25]
    source = np.arange(90)
    source[twins] = twins[0]
    if views[-1].kind == "features":
        views[-1] = replace(views[-1], data=views[-1].data[source])
    assert adjusted_rand_score(subject.fit(views).labels, truth) > 0.9


def test_few_samples(subject):
    views, truth = subject.planted(n=8, k=2)
    result = subject.fit(views, 2)
    assert same_partition(result.labels, truth)
    assert result.fit.used.get("n_neighbours", 0) < 8
    if subject.can.n_clusters != "finds":
        assert_valid(subject.fit(views, 8), 8)
        assert subject.refusal(views, k=9).code == "invalid_n_clusters"


def test_constant_view(subject):
    views, truth = subject.planted()
    if "features" not in subject.can.kinds or len(views) <= subject.can.min_views:
        pytest.skip("It takes no further view of features.")
    views[-1] = view("flat", np.full((len(truth), 4), 2.5))
    result = subject.fit(views)
    assert same_partition(result.labels, truth)
    assert shares(result)[-1] == 0
    assert any("'flat'" in warning for warning in result.warnings)


def test_feature_views(subject):
    views, truth = support.planted(widths=(5, 7))
    if "features" in subject.can.kinds:
        assert_valid(subject.fit(views if subject.terms.data is None else subject.planted()[0]), len(truth))
    else:
        assert subject.refusal(views).code == "method_unsuitable"


def test_sparse_views(subject):
    if "features" not in subject.can.kinds:
        pytest.skip("It takes no features.")
    truth = np.arange(90) % 3
    views = [word_counts(truth, f"words{v}", v) for v in range(max(2, subject.can.min_views))]
    assert adjusted_rand_score(subject.fit(views).labels, truth) > 0.9
    # Left sparse, they need not cluster well, but must be taken.
    result = subject.fit(views, prepare={v.name: "none" for v in views})
    assert_valid(result, 90)
    if subject.can.predict:
        assert (result.model.predict(views, 90, Monitor()).labels == result.labels).mean() >= 0.95


def test_graph_views(subject):
    """Separate cliques, alone and with an isolated node."""
    truth = np.arange(30) % 3
    views = [cliques(truth, f"links{v}") for v in range(max(2, subject.can.min_views))]
    if "graph" not in subject.can.kinds:
        assert subject.refusal(views).code == "method_unsuitable"
        return
    result = subject.fit(views)
    assert same_partition(result.labels, truth)
    if subject.can.predict:
        np.testing.assert_array_equal(result.model.predict(views, 30, Monitor()).labels, result.labels)
    assert_valid(subject.fit(views, 2), 3)
    lonely = [cliques(np.append(truth, 3), v.name) for v in views]
    assert_valid(subject.fit(lonely), 4)


def test_missing_views(subject):
    views, truth = subject.planted(2)
    rows = [np.arange(50), np.arange(10, 60)]
    views[:2] = [replace(v.restrict(kept), rows=kept) for v, kept in zip(views, rows, strict=False)]
    if subject.can.missing_views:
        assert same_partition(subject.fit(views).labels, truth)
    else:
        assert "auto" in str(subject.refusal(views))


def test_view_weights(subject):
    views, truth = subject.planted(2)
    order = np.random.default_rng(0).permutation(len(truth))
    views = [views[0], reordered(views[1], order)]
    first, second = (v.name for v in views)
    if not subject.can.view_weights:
        assert "view_weights" in str(subject.refusal(views, view_weights={first: 2, second: 1}))
        return
    for weights, expected in [((50, 1), truth), ((1, 50), truth[order])]:
        result = subject.fit(views, view_weights=dict(zip((first, second), weights, strict=True)))
        assert same_partition(result.labels, expected)
        assert result.fit.weights.kind == "fixed"
        np.testing.assert_allclose(shares(result), np.divide(weights, 51), rtol=1e-5)


def test_number_of_clusters_left_out(subject):
    views, truth = subject.planted(n=120, k=4)
    assert same_partition(subject.fit(views, None).labels, truth)


def test_restarts_show_in_the_result(subject):
    if "n_init" not in subject.method.params.model_fields:
        pytest.skip("It has no restarts.")
    for count in (1, 20):
        fit = subject.fit(subject.planted()[0], params={"n_init": count}).fit
        assert fit.used["n_init"] == count
        assert "restarts" not in fit.outputs or all(len(c) == count for c in fit.outputs["restarts"].values())


def test_declaration(subject):
    method, views = subject.method, subject.planted()[0]
    assert method.summary and method.reference
    for name, field in method.params.model_fields.items():
        assert field.description, name
    assert subject.refusal(views, params={"n_inti": 1}).where == {"parameter": "params.n_inti"}
    small = support.summarise(views, 60).views
    large = [v.model_copy(update={"n_present": 6000, "n_values": 100 * v.n_values}) for v in small]
    params = method.params()
    assert 0 < method.memory(Shape(60, 3, small), params) < method.memory(Shape(6000, 3, large), params)


def test_terms_name_real_methods_and_tests():
    for method, terms in declared().items():
        assert method in catalogue.all_methods()
        assert all(f"test_{name}" in globals() and reason for name, reason in terms.exempt.items())


def test_listing_the_methods_loads_no_numeric_machinery():
    program = (
        "import sys; from viewfuse_engine.methods.catalogue import all_methods; all_methods();"
        "print(*{'numba', 'sklearn', 'torch'} & set(sys.modules))"
    )
    assert (
        subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout.strip() == b""
    )
