"""The engine with no service around it."""

from typing import Any

from benchmarks.inputs import Labelled
from benchmarks.measuring import Measure, measure
from tests.engine import support
from viewfuse_engine.datasets.view import View


def views(data: Labelled) -> list[View]:
    pairs = enumerate(zip(data.views, data.kinds, strict=True))
    return [support.view(f"v{number:02}", view, kind) for number, (view, kind) in pairs]


def fit(data: Labelled, method: str = "auto", on: str = "cpu", **spec: Any) -> Measure:
    """Its value is the engine's result."""
    found = measure(lambda: support.fit(views(data), method, data.k, on=on, **spec))
    found.score = data.nmi(found.value.labels)
    return found
