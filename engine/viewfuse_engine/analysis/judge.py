"""One label-free score for comparing clusterings of the same data, across methods and numbers of clusters.

It is the mean of modularity and silhouette. Alone, modularity favours cutting large clusters up, and the
silhouette favours splitting off a few outliers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.analysis.partitions import compact, membership
from viewfuse_engine.analysis.sampling import draw_for_scoring
from viewfuse_engine.analysis.scores import modularity, silhouettes
from viewfuse_engine.analysis.space import BLOCK_ROWS, Embedded, Space
from viewfuse_engine.arrays import Floats, Ints, Sparse
from viewfuse_engine.datasets.view import View
from viewfuse_engine.model import samples_with_a_view
from viewfuse_engine.monitor import Monitor

SAMPLE = 4_000
# The silhouette is averaged over this many of the sample.
PROBES = 1_024


@dataclass(frozen=True, eq=False)
class Judge:
    """Holds all that does not depend on the labels, so that each further clustering costs little."""

    # By view: its links, and the sample that each node is.
    graphs: list[tuple[Sparse, Ints]]
    # In random order, with the probes first.
    samples: Ints
    # Samples x probes: their distances, and 1 where a pair is two samples that share a view, else 0.
    distances: Floats
    comparable: Floats

    @classmethod
    def of(cls, views: Sequence[View], n: int, k: int, monitor: Monitor) -> "Judge":
        """`k` is the most clusters that any of the clusterings has."""
        space = Space.of(views, draw_for_scoring(samples_with_a_view(views, n), SAMPLE, k), k, monitor)
        graphs = []
        for view in space.views:
            monitor.tick("finding neighbours")
            graphs.append(_graph(view, space.samples))
        order = np.random.default_rng(0).permutation(len(space.samples))
        blocks = islice(space.squared_distances(order), PROBES // BLOCK_ROWS)
        squared = np.ascontiguousarray(np.vstack([fused for _, _, fused in blocks]).T)
        np.fill_diagonal(squared, np.nan)
        return cls(graphs, space.samples[order], np.sqrt(np.fmax(squared, 0)), np.float32(1) * (squared >= 0))

    def score(self, labels: Ints) -> float:
        """Noise earns nothing on either count, so leaving out the hard samples does not pay."""
        found = [modularity(links, labels[nodes]) for links, nodes in self.graphs]
        known = [value for value in found if value is not None]
        return (sum(known) / max(len(known), 1) + self._silhouette(labels[self.samples])) / 2

    def _silhouette(self, labels: Ints) -> float:
        labels, numbers = compact(labels)
        probes = labels[: self.distances.shape[1]]
        if len(numbers) < 2:
            return 0.0
        members = membership(labels, len(numbers)).T.astype(np.float32)
        widths = silhouettes((members @ self.distances).T, (members @ self.comparable).T, probes)
        return float(np.nansum(widths[probes >= 0]) / len(probes))


def _graph(view: Embedded, samples: Ints) -> tuple[Sparse, Ints]:
    if view.view.kind == "graph":
        return view.view.data, view.view.rows
    links = solvers.graphs.from_lists(view.neighbours, np.ones(view.neighbours.shape))
    return solvers.graphs.symmetric(links), samples[view.rows]
