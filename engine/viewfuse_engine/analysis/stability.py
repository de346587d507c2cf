"""Whether each cluster comes back when the method is run again on resampled data (Hennig, 2007)."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from viewfuse_engine.analysis.partitions import ari, compact, overlaps
from viewfuse_engine.analysis.refit import affordable, refit
from viewfuse_engine.analysis.reports import ClusterStability, Stability
from viewfuse_engine.analysis.sampling import draw
from viewfuse_engine.arrays import Floats, Ints, Sparse
from viewfuse_engine.datasets.view import View
from viewfuse_engine.errors import InputError
from viewfuse_engine.model import samples_with_a_view
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.spec import FitSpec

KEPT_SHARE = 0.8
MAX_SAMPLES = 20_000
STABLE, DISSOLVED = 0.75, 0.5


def stability(
    spec: FitSpec, views: Sequence[View], labels: Ints, resamples: int, monitor: Monitor, device: str = "cpu"
) -> Stability:
    """Each refit has a seed of its own, and prepares its samples afresh."""
    labels, numbers = compact(labels)
    k, fitted = len(numbers), samples_with_a_view(views, len(labels))
    size = affordable(views, int(np.ceil(KEPT_SHARE * len(fitted))), max(MAX_SAMPLES, 100 * k))
    agreements, recovered, failures = [], [], []
    for run in range(resamples):
        monitor.tick("refitting", run / resamples)
        seed = (spec.seed + 1 + run) % 2**31
        samples = draw(fitted, size, seed)
        wanted = len(compact(labels[samples])[1])
        resampled = [view.restrict(samples) for view in views]
        try:
            found = refit(spec.model_copy(update={"seed": seed}), wanted, resampled, size, monitor, device)
        except InputError as error:
            failures.append(error)
            continue
        table = overlaps(labels[samples], found)
        agreements.append(ari(table))
        recovered.append(_best_jaccard(table, k))
    if not agreements:
        raise InputError(failures[0].code, f"No refit on {size} samples succeeded. {failures[0]}")
    sizes = np.bincount(labels[labels >= 0])
    return Stability(
        resamples=len(agreements),
        n_resampled=size,
        ari=np.mean(agreements),
        ari_deviation=np.std(agreements, ddof=min(1, len(agreements) - 1)),
        clusters=[_cluster(*facts) for facts in zip(numbers, sizes, np.array(recovered).T, strict=True)],
        warnings=[f"{len(failures)} refits failed and were left out. {error}" for error in failures[:1]],
    )


def _best_jaccard(table: Sparse, k: int) -> Floats:
    """For each of the job's clusters; NaN if the resample has none of its members."""
    sizes, found_sizes, cells = table.sum(axis=1), table.sum(axis=0), table.tocoo()
    jaccard = cells.data / (sizes[cells.row] + found_sizes[cells.col] - cells.data)
    best = np.full(max(k + 1, len(sizes)), np.nan)
    np.fmax.at(best, cells.row, np.where(cells.col > 0, jaccard, 0))
    return best[1 : k + 1]


def _cluster(number: int, size: int, jaccards: Floats) -> ClusterStability:
    if not len(seen := jaccards[~np.isnan(jaccards)]):
        return ClusterStability(cluster=number, size=size, jaccard=None, lowest=None, verdict=None)
    mean = float(seen.mean())
    return ClusterStability(
        cluster=number, size=size, jaccard=mean, lowest=seen.min(), verdict=_verdict(mean)
    )


def _verdict(jaccard: float) -> Literal["stable", "doubtful", "dissolved"]:
    if jaccard >= STABLE:
        return "stable"
    return "doubtful" if jaccard > DISSOLVED else "dissolved"
