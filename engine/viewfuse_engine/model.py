"""What is kept of a fit to place new samples."""

import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import cast

import numpy as np

from viewfuse_engine import placement, prepare, stored
from viewfuse_engine.arrays import Floats, Ints
from viewfuse_engine.datasets.view import View
from viewfuse_engine.errors import InputError
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.placement.rule import EmbeddingRule, Placement, Rule, chunks, place_in_chunks
from viewfuse_engine.prepare.prepared import Prepared, Transform


@stored.storable("model")
@dataclass(frozen=True, eq=False)
class Model:
    transforms: dict[str, Transform]
    rule: Rule | None
    # The published number of each of the rule's labels.
    numbering: Ints

    def predict(self, views: Sequence[View], n: int, monitor: Monitor) -> Placement:
        """`views` must include every fitted view, with the columns of the fit; one may have no rows.

        A sample with none of them is labelled -1.
        """
        if self.rule is None:
            raise InputError("cannot_predict", "This method cannot place new samples.")
        samples, prepared = self._prepared(views, n)
        placed = place_in_chunks(self.rule, prepared, len(samples), monitor)
        labels, confidence = np.full(n, -1, np.int32), None
        labels[samples] = renumber(placed.labels, self.numbering)
        if placed.confidence is not None:
            confidence = np.zeros(n, np.float32)
            confidence[samples] = placed.confidence
        return Placement(labels, confidence)

    def embed(self, views: Sequence[View], n: int, monitor: Monitor) -> tuple[Ints, Floats]:
        """The samples that have a fitted view, and their coordinates."""
        samples, prepared = self._prepared(views, n)
        rule = cast(EmbeddingRule, self.rule)
        return samples, np.vstack([rule.embed(*chunk) for chunk in chunks(prepared, len(samples), monitor)])

    def _prepared(self, views: Sequence[View], n: int) -> tuple[Ints, list[Prepared]]:
        by_name = {view.name: view for view in views}
        samples = samples_with_a_view([by_name[name] for name in self.transforms], n)
        if len(samples) == 0:
            message = f"No sample has any of the fitted views: {', '.join(self.transforms)}."
            raise InputError("no_fitted_view", message)
        return samples, [Prepared(by_name[name], how).take(samples) for name, how in self.transforms.items()]

    def save(self, folder: Path) -> None:
        stored.save(self, folder, "model")

    @staticmethod
    def load(folder: Path) -> "Model":
        _register_storable_classes()
        return stored.load(folder, "model")


def samples_with_a_view(views: Sequence[View], n: int) -> Ints:
    covered = np.zeros(n, bool)
    for view in views:
        covered[view.rows] = True
    return np.flatnonzero(covered)


def renumber(labels: Ints, numbering: Ints) -> Ints:
    """Noise, and any label that had no members in the fit, become -1."""
    return np.append(numbering, np.int32(-1))[np.minimum(labels, len(numbering))]


@cache
def _register_storable_classes() -> None:
    for package in (placement, prepare):
        for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            import_module(found.name)
