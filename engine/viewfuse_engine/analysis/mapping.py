"""A 2-D map of a clustering. Labels choose the sample and colour the points, but never place them."""

from collections.abc import Mapping, Sequence

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.analysis.sampling import draw_from_clusters
from viewfuse_engine.analysis.space import Space
from viewfuse_engine.arrays import Floats, Ints
from viewfuse_engine.datasets.view import View
from viewfuse_engine.model import samples_with_a_view
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.solvers import layout

SAMPLE = 5_000
JUDGING_NEIGHBOURS = 5


def shown_samples(views: Sequence[View], labels: Ints) -> Ints:
    """Ascending. Noise is drawn like a cluster; a sample with none of the views has no place."""
    placeable = samples_with_a_view(views, len(labels))
    return placeable[draw_from_clusters(labels[placeable] + 1, SAMPLE)]


def weighted_views(
    views: Sequence[View], shares: Mapping[str, float], samples: Ints, k: int, monitor: Monitor
) -> Floats:
    """Coordinates for a method that gives none. An absent view counts as that view's mean."""
    blocks = []
    for embedded in Space.of(views, samples, max(k, 2), monitor).views:
        if len(embedded.rows):
            block = np.zeros((len(samples), embedded.points.shape[1]), np.float32)
            block[embedded.rows] = embedded.points - embedded.points.mean(axis=0)
            blocks.append(block * np.float32(shares[embedded.view.name] ** 0.5))
    return np.hstack(blocks)


def draw_map(coordinates: Floats, labels: Ints, monitor: Monitor) -> dict[str, object]:
    """The points in random order, so that a place in the list says nothing of which sample it is."""
    order = np.random.default_rng(0).permutation(len(labels))
    places, labels = layout.in_plane(coordinates[order], monitor), labels[order]
    x, y = np.round(places, 3).T.tolist()
    return {"x": x, "y": y, "labels": labels.tolist(), "separation": _separation(places, labels)}


def _separation(places: Floats, labels: Ints) -> float | None:
    places, labels = places[labels >= 0], labels[labels >= 0]
    if len(np.unique(labels)) < 2:
        return None
    near = solvers.neighbours.among(places.astype(np.float32), JUDGING_NEIGHBOURS).indices
    return float(np.mean(labels[near] == labels[:, None]))
