"""Runs a clustering job and stores its labels, weights, curve, tables and model."""

import platform
import shutil
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

from viewfuse_engine import fitting, stored
from viewfuse_engine.analysis import drift
from viewfuse_engine.analysis.alignment import Earlier, align
from viewfuse_engine.analysis.partitions import reference_scores
from viewfuse_engine.arrays import Floats
from viewfuse_engine.datasets.dataset import Dataset
from viewfuse_engine.datasets.summary import DatasetSummary
from viewfuse_engine.fitting import Result
from viewfuse_engine.spec import FitSpec, Plan, plan
from viewfuse_worker import loading, tables
from viewfuse_worker.task import Task


def run(task: Task) -> dict[str, Any]:
    source = task.need("dataset_id")
    summary = DatasetSummary.model_validate(source.result["summary"])
    planned = plan(FitSpec.model_validate(task.record.spec["fit"]), summary)
    task.threads.suit(sum(view.n_values for view in summary.views if view.name in planned.views))
    dataset = loading.dataset(task.files, source.folder)
    earlier = _earlier(task, dataset) if task.record.spec["align_to"] else None
    result = fitting.run(
        planned, dataset.views, len(dataset.ids), task.monitor, task.device, dataset.relations
    )
    result = align(result, earlier) if earlier else result
    scores = reference_scores(result.labels, dataset.reference)

    task.monitor.tick("storing")
    fit = result.fit
    tables.write_labels(task, dataset.ids, result.labels, _for_everyone(fit.confidence, result))
    if fit.embedding is not None:
        tables.write_embedding(task, dataset.ids.take(result.samples), fit.embedding)
    document = {
        "result": _report(task, planned, result) | {"metrics": scores.model_dump() if scores else {}},
        "weights": _weights(planned, summary, result),
        "curve": fit.curve and asdict(fit.curve),
        "outputs": tables.write_outputs(task, fit.outputs, dataset.ids, result.samples),
    }
    task.write_document("result", document)
    _store_model(task, dataset, result)
    return {
        "warnings": result.warnings,
        "views": planned.views,
        "labelled_views": _write_view_labels(task, dataset, result),
        "used_relations": summary.unmapped
        or bool(dataset.relations.given & set(planned.method.capabilities.relations)),
        "has_embedding": fit.embedding is not None,
        "next_cluster": max(fit.n_numbers, earlier.next_number if earlier else 0),
    }


def _write_view_labels(task: Task, dataset: Dataset, result: Result) -> list[str]:
    """The tables are named by position in the list that it gives, as a view's name is the user's text."""
    views = [view for view in dataset.views if view.name in result.fit.view_labels]
    for position, view in enumerate(views):
        labels = result.fit.view_labels[view.name]
        task.write_table(f"labels.{position}", {"id": dataset.own_ids(view), "label": labels})
    return [view.name for view in views]


def _earlier(task: Task, dataset: Dataset) -> Earlier:
    job = task.need("align_to")
    table = loading.table(task.files, job.folder, "labels")
    ids, labels = table["id"].combine_chunks(), table["label"].to_numpy()
    return Earlier.shared_with(dataset.ids, ids, labels, job.result["next_cluster"])


def _store_model(task: Task, dataset: Dataset, result: Result) -> None:
    result.model.save(task.output)
    views = [view for view in dataset.views if view.name in result.model.transforms]
    stored.save({view.name: view.rows for view in views if view.kind == "graph"}, task.output, "nodes")
    stored.save(drift.baseline(views, result.labels), task.output, "baseline")
    for file in task.files.local(task.need("dataset_id").folder).glob("schema.*"):
        shutil.copy(file, task.output)


def _for_everyone(confidence: Floats | None, result: Result) -> Floats | None:
    if confidence is None:
        return None
    full = np.zeros(result.n, np.float32)
    full[result.samples] = confidence
    return full


def _weights(planned: Plan, summary: DatasetSummary, result: Result) -> dict[str, Any]:
    weights = result.fit.weights
    shares = np.asarray(weights.values, float) / np.sum(weights.values, dtype=float)
    left_out = dict.fromkeys(planned.spec.view_weights or (), 0.0)
    by_view = left_out | dict(zip(planned.views, shares.tolist(), strict=True))
    ordered = {view.name: by_view[view.name] for view in summary.views if view.name in by_view}
    return {"kind": weights.kind, "weights": ordered, "meaning": weights.meaning}


def _report(task: Task, planned: Plan, result: Result) -> dict[str, Any]:
    return tables.sizes(result.labels) | {
        "method": planned.method.id,
        "params": planned.params.model_dump(mode="json") | result.fit.used,
        "seed": planned.spec.seed,
        "preparation": {name: transform.description for name, transform in result.model.transforms.items()},
        "data_hash": task.need("dataset_id").spec.get("data_hash"),
        "timings": result.seconds,
        "device": task.device,
        "versions": _versions(task.record.needs_torch),
        "warnings": result.warnings,
    }


@cache
def _versions(torch: bool) -> dict[str, str]:
    libraries = ("viewfuse", "numpy", "scipy", "scikit-learn", "numba", *(["torch"] if torch else []))
    return {"python": platform.python_version()} | {name: version(name) for name in libraries}
