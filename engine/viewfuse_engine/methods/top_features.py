"""The output `bases` of the factorization methods."""

from collections.abc import Sequence

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Ints
from viewfuse_engine.methods.declaration import Table
from viewfuse_engine.prepare.prepared import Prepared

TOP_FEATURES = 20


def top_features(
    views: Sequence[Prepared], ws: Sequence[Floats], labels: Sequence[Ints], bases: Sequence[Floats]
) -> Table:
    """By cluster and view, the features in which its mean modelled row most exceeds that of all samples.

    A graph has no features: its columns are its nodes.
    """
    parts = []
    for view, w, own, h in zip(views, ws, labels, bases, strict=True):
        if view.kind == "graph":
            continue
        sums, counts = solvers.centres.totals(np.ascontiguousarray(w.T), own, int(own.max()) + 1)
        clusters = np.flatnonzero(counts)
        values = (sums[clusters] / counts[clusters, None]).astype(np.float32) @ h
        excess = values - w.mean(axis=1) @ h
        top = np.argpartition(-excess, min(TOP_FEATURES, h.shape[1]) - 1, axis=1)[:, :TOP_FEATURES]
        top = np.take_along_axis(top, np.argsort(-np.take_along_axis(excess, top, 1), axis=1), 1)
        names = view.transform.feature_names(view.view)
        parts.append(
            {
                "cluster": np.repeat(clusters, top.shape[1]),
                "view": np.full(top.size, view.name),
                "feature": np.array([names[j] for j in top.ravel()]),
                "value": np.take_along_axis(values, top, 1).ravel(),
                "excess": np.take_along_axis(excess, top, 1).ravel(),
            }
        )
    columns = ("cluster", "view", "feature", "value", "excess")
    table = {name: np.concatenate([part[name] for part in parts] or [np.empty(0, int)]) for name in columns}
    return table | {name: table[name].tolist() for name in ("view", "feature")}
