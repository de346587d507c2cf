"""Was multi-view worth it? Sets a job beside each view alone, each view left out, and concatenation."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.analysis.judge import Judge
from viewfuse_engine.analysis.partitions import ari, compact, membership, overlaps, reference_scores
from viewfuse_engine.analysis.refit import affordable, refit
from viewfuse_engine.analysis.reports import Alternative, Comparison
from viewfuse_engine.analysis.sampling import draw
from viewfuse_engine.arrays import Ints, Matrix
from viewfuse_engine.datasets.dataset import Reference
from viewfuse_engine.datasets.view import View
from viewfuse_engine.errors import InputError
from viewfuse_engine.methods import catalogue
from viewfuse_engine.model import samples_with_a_view
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.prepare.recipes import prepare
from viewfuse_engine.spec import FitSpec

MAX_SAMPLES = 50_000
WARM_UP_SAMPLES = 100


def compare(
    spec: FitSpec,
    views: Sequence[View],
    labels: Ints,
    reference: Reference | None,
    monitor: Monitor,
    device: str = "cpu",
) -> Comparison:
    """All are fitted on the same samples, with the job's seed and number of clusters."""
    fitted = samples_with_a_view(views, len(labels))
    samples = draw(fitted, affordable(views, len(fitted), MAX_SAMPLES))
    views, labels = [view.restrict(samples) for view in views], labels[samples]
    views = [view for view in views if len(view.rows)]
    reference = reference and replace(reference, codes=reference.codes[samples])
    n, k = len(samples), max(2, len(compact(labels)[1]))
    judge = Judge.of(views, n, k, monitor)

    def measured(entry: Alternative, used: list[View], fit: Callable[[list[View]], Ints]) -> Alternative:
        started = time.perf_counter()
        try:
            # Copies, which have no cached preparation to flatter the time.
            found = fit([replace(view) for view in used])
        except InputError as error:
            return entry.model_copy(update={"error": str(error)})
        outcome = {
            "seconds": time.perf_counter() - started,
            "score": judge.score(found),
            "ari_with_job": ari(overlaps(labels, found)),
            "coverage": float(np.mean(found >= 0)),
            "reference": reference_scores(found, reference),
        }
        return entry.model_copy(update=outcome)

    trials = [("all", None, views), *(("alone", view.name, [view]) for view in views)]
    trials += [("without", view.name, [other for other in views if other is not view]) for view in views]
    # Untimed, so that the first trial does not pay for loading the method.
    with suppress(InputError):
        few = draw(np.arange(n), WARM_UP_SAMPLES)
        refit(spec, 2, [view.restrict(few) for view in views], len(few), monitor, device)
    done: dict[tuple[str, ...], Alternative] = {}
    alternatives = []
    for position, (kind, name, used) in enumerate(trials):
        monitor.tick("comparing", position / (len(trials) + 1))
        if (key := tuple(view.name for view in used)) not in done:
            able = _able(spec, len(used))
            fit = partial(refit, able, k, n=n, monitor=monitor, device=device)
            done[key] = measured(Alternative(kind="all", method=able.method), used, fit)
        alternatives.append(done[key].model_copy(update={"kind": kind, "view": name}))
    plain = partial(_concatenated, n=n, k=k, seed=spec.seed, monitor=monitor)
    alternatives.append(measured(Alternative(kind="concatenated", method="k-means"), views, plain))
    return _verdict(alternatives, n)


def _able(spec: FitSpec, n_views: int) -> FitSpec:
    """`auto` stands in where the job's method needs more views."""
    enough = n_views >= catalogue.find(spec.method).capabilities.min_views
    return spec if enough else FitSpec(seed=spec.seed)


def _concatenated(views: list[View], n: int, k: int, seed: int, monitor: Monitor) -> Ints:
    """k-means on the standardised columns of all views, with zeros where a view is absent."""
    blocks: list[Matrix] = []
    for view in views:
        data = prepare(view, "z-scores", k).data
        blocks.append(data if len(view.rows) == n else membership(view.rows, n).T.astype(np.float32) @ data)
    return solvers.lloyd.kmeans(solvers.rows.side_by_side(blocks), k, seed, monitor=monitor).labels


def _verdict(alternatives: list[Alternative], n: int) -> Comparison:
    def best(kind: str) -> float | None:
        merits = [a.reference.nmi if a.reference else a.score for a in alternatives if a.kind == kind]
        return max((merit for merit in merits if merit is not None), default=None)

    def gain(kind: str) -> float | None:
        ours, theirs = best("all"), best(kind)
        return None if ours is None or theirs is None else ours - theirs

    return Comparison(
        judged_by="nmi" if any(entry.reference for entry in alternatives) else "score",
        gain_over_best_view=gain("alone"),
        gain_over_concatenation=gain("concatenated"),
        n_compared=n,
        alternatives=alternatives,
    )
