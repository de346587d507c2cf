"""Ranks a sweep's jobs once they have all ended, and makes the consensus of the best."""

from collections.abc import Sequence
from typing import Any

import orjson
import pyarrow as pa

from viewfuse_engine.analysis.consensus import consensus
from viewfuse_engine.analysis.judge import Judge
from viewfuse_engine.analysis.leaderboard import best_few, standings
from viewfuse_engine.analysis.partitions import reference_scores
from viewfuse_engine.analysis.reports import CandidateRow, ReferenceScores, Standing
from viewfuse_engine.datasets.dataset import Dataset
from viewfuse_engine.errors import InputError
from viewfuse_engine.spec import FitSpec
from viewfuse_store.files import read_document
from viewfuse_worker import loading, tables
from viewfuse_worker.task import Task

TEXT_COLUMNS = ("method", "params", "job_id", "status", "error")
WHOLE_COLUMNS = ("rank", "n_clusters", "seed", "n_runs", "n_failed")


def run(task: Task) -> dict[str, Any]:
    entries = task.record.spec["candidates"]
    rows = [_row(task, entry) for entry in entries]
    if not (done := [row for row in rows if row.status == "succeeded"]):
        raise InputError("no_candidate", f"No candidate succeeded. {rows[0].method}: {rows[0].error}")
    dataset = loading.dataset(task.files, task.need("dataset_id").folder)
    _score(task, dataset, done)
    candidates, settings = standings([FitSpec.model_validate(entry["fit"]) for entry in entries], rows)
    with_reference = dataset.reference is not None
    task.write_table("candidates", _columns(candidates, with_reference))
    task.write_table("settings", _columns(settings, with_reference))

    task.monitor.tick("finding the consensus")
    best = [str(row.job_id) for row in best_few(candidates)]
    labels, confidence = consensus(
        [loading.labels(task.files, task.needs[job].folder) for job in best], task.monitor
    )
    tables.write_labels(task, dataset.ids, labels, confidence)
    scores = reference_scores(labels, dataset.reference)
    agreed = tables.sizes(labels) | {"job_ids": best, "reference": scores and scores.model_dump()}
    return {"best_job_id": best[0], "n_failed": len(rows) - len(done), "consensus": agreed}


def _row(task: Task, entry: dict[str, Any]) -> CandidateRow:
    asked = {name: entry["fit"][name] for name in ("method", "params", "n_clusters", "seed")}
    if "error" in entry:
        return CandidateRow(**asked, status="refused", error=entry["error"])
    job = task.needs[entry["job_id"]]
    asked |= {"job_id": job.id, "status": job.status}
    if job.status != "succeeded":
        return CandidateRow(**asked, error=job.error["detail"] if job.error else "It was cancelled.")
    result = read_document(task.files, job.folder, "result")["result"]
    found = {"n_clusters": result["n_clusters"], "seconds": sum(result["timings"].values())}
    return CandidateRow(**asked | found | result["metrics"])


def _score(task: Task, dataset: Dataset, rows: list[CandidateRow]) -> None:
    names = task.needs[str(rows[0].job_id)].result["views"]
    views = [view for view in dataset.views if view.name in names]
    task.threads.suit(sum(view.data.size for view in views))
    judge = Judge.of(views, len(dataset.ids), max(2, *(row.n_clusters or 0 for row in rows)), task.monitor)
    for position, row in enumerate(rows):
        task.monitor.tick("ranking", position / len(rows))
        row.score = judge.score(loading.labels(task.files, task.needs[str(row.job_id)].folder))


def _columns(rows: Sequence[Standing], with_reference: bool) -> dict[str, pa.Array]:
    """Typed by name, so that a column of nulls has the same type as in any other sweep."""
    names = [name for name in type(rows[0]).model_fields if name != "error"] + ["error"]
    if not with_reference:
        names = [name for name in names if name.split("_")[0] not in ReferenceScores.model_fields]
    cells = [row.model_dump() | {"params": orjson.dumps(row.params).decode()} for row in rows]
    types = dict.fromkeys(TEXT_COLUMNS, pa.string()) | dict.fromkeys(WHOLE_COLUMNS, pa.int64())
    return {name: pa.array([row[name] for row in cells], types.get(name, pa.float64())) for name in names}
