"""Orders a sweep's candidates by their label-free score, and sums them up over seeds."""

from collections.abc import Sequence
from itertools import takewhile
from math import ceil
from statistics import fmean, stdev

from viewfuse_engine.analysis.reports import CandidateRow, ReferenceScores, SettingRow, Standing
from viewfuse_engine.spec import MAX_CLUSTERS, FitSpec

MAX_IN_CONSENSUS = 10
MEASURES = ("score", "seconds", *ReferenceScores.model_fields)


def standings(
    specs: Sequence[FitSpec], rows: Sequence[CandidateRow]
) -> tuple[list[CandidateRow], list[SettingRow]]:
    """Best first; ties keep the order of the request. Reference scores play no part in the order."""
    pairs = sorted(zip(specs, rows, strict=True), key=lambda pair: _badness(pair[1]))
    ranked = []
    by_setting: dict[str, list[CandidateRow]] = {}
    for rank, (spec, row) in enumerate(pairs, 1):
        ranked.append(row.model_copy(update={"rank": None if row.score is None else rank}))
        by_setting.setdefault(spec.model_dump_json(exclude={"seed"}), []).append(row)
    return ranked, [_setting(rank, runs) for rank, runs in enumerate(by_setting.values(), 1)]


def best_few(ranked: Sequence[CandidateRow]) -> list[CandidateRow]:
    """The best third, for a consensus. It stops before one with more clusters than k-means could hold."""
    scored = [row for row in ranked if row.score is not None]
    best = scored[: min(ceil(len(scored) / 3), MAX_IN_CONSENSUS)]
    return list(takewhile(lambda row: (row.n_clusters or 0) <= MAX_CLUSTERS, best)) or best[:1]


def _badness(row: CandidateRow) -> float:
    return float("inf") if row.score is None else -row.score


def _setting(rank: int, runs: list[CandidateRow]) -> SettingRow:
    best, errors = runs[0], [run.error for run in runs if run.error]
    row = best.model_dump(include=set(Standing.model_fields))
    row |= {"rank": None if best.score is None else rank, "error": errors[0] if errors else None}
    for measure in MEASURES:
        if values := [value for run in runs if (value := getattr(run, measure)) is not None]:
            row[f"{measure}_mean"] = fmean(values)
            row[f"{measure}_std"] = stdev(values) if len(values) > 1 else None
    return SettingRow(**row, n_runs=len(runs) - len(errors), n_failed=len(errors))
