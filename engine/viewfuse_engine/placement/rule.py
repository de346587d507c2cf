"""What every placement rule is, and the chunked pass that applies one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Ints
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.prepare.prepared import Prepared

CHUNK_ROWS = 4_096


@dataclass(frozen=True, eq=False)
class Placement:
    labels: Ints
    confidence: Floats | None = None


class Rule(Protocol):
    """A `storable` dataclass in this package. A sample's label must not depend on the others in its batch."""

    def place(self, views: Sequence[Prepared], n: int) -> Placement:
        """Label `n` samples, each of which has at least one view.

        `views` are those of the fit, in its order; one may have no rows. A graph's rows are the samples'
        links to the nodes of the fit.
        """


class EmbeddingRule(Rule, Protocol):
    def embed(self, views: Sequence[Prepared], n: int) -> Floats:
        """The fused coordinates of the samples that `place` would be given."""


def chunks(views: Sequence[Prepared], n: int, monitor: Monitor) -> Iterator[tuple[list[Prepared], int]]:
    for start in range(0, n, CHUNK_ROWS):
        monitor.tick("placing samples", start / n)
        samples = np.arange(start, min(start + CHUNK_ROWS, n))
        yield [view.take(samples) for view in views], len(samples)


def place_in_chunks(rule: Rule, views: Sequence[Prepared], n: int, monitor: Monitor) -> Placement:
    pieces = solvers.threads.slices(n, CHUNK_ROWS)
    done = (piece.stop / n for piece in pieces)

    def place(piece: slice) -> Placement:
        samples = np.arange(piece.start, piece.stop)
        return rule.place([view.take(samples) for view in views], len(samples))

    parts = solvers.threads.each(place, pieces, np.inf, lambda: monitor.tick("placing samples", next(done)))
    confidence = [part.confidence for part in parts if part.confidence is not None]
    return Placement(
        np.concatenate([part.labels for part in parts]), np.concatenate(confidence) if confidence else None
    )
