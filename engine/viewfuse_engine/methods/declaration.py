"""What a method declares, what it is given and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from viewfuse_engine.arrays import Floats, Ints
from viewfuse_engine.datasets.relations import NO_RELATIONS, Relations
from viewfuse_engine.datasets.summary import ViewSummary
from viewfuse_engine.datasets.view import Kind
from viewfuse_engine.monitor import Curve, Monitor
from viewfuse_engine.placement.rule import Rule
from viewfuse_engine.prepare.prepared import Prepared, RecipeName

WeightsKind = Literal["learned", "fixed", "derived"]
# Columns by name. One called `cluster` holds the fit's labels and is renumbered with them; one called
# `sample` holds sample positions and is served as `id`.
Table = dict[str, Any]


class Params(BaseModel):
    """Base of each method's parameters. Give every number bounds and every field a description."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class CurveKind(BaseModel):
    name: str
    direction: Literal["decreasing", "increasing"]
    monotone: bool


class Capabilities(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    kinds: tuple[Kind, ...] = ("features",)
    min_views: int = 1
    max_views: int | None = None
    max_samples: int | None = Field(None, description="Set where the cost is inherently quadratic.")
    missing_views: bool = Field(False, description="Whether a sample may lack some views.")
    n_clusters: Literal["needs", "chooses", "finds"] = Field(
        "needs",
        description="`needs`: a number, which `auto` supplies if it is left out. `chooses`: a number, a range "
        "or nothing. `finds`: the method finds its own clusters and takes no number.",
    )
    view_weights: bool = Field(False, description="Whether it obeys `view_weights`.")
    relations: tuple[Literal["links", "main_graph"], ...] = Field(
        (), description="Which of these it uses, if the dataset has them. Unmapped views need `links`."
    )
    view_labels: bool = Field(False, description="Whether each view gets labels of its own: `/labels?view=`.")
    predict: bool = True
    confidence: bool = False
    embedding: bool = False
    curve: CurveKind | None = Field(None, description="Null where the method has no objective.")
    devices: tuple[Literal["cpu", "cuda"], ...] = ("cpu",)


@dataclass(frozen=True)
class Shape:
    """What is known of a problem before any data is read. `k` is the most clusters it may have."""

    n: int
    k: int
    views: Sequence[ViewSummary]
    unmapped: bool = False

    @property
    def data_bytes(self) -> int:
        return sum(view.n_values * (8 if view.sparse else 4) for view in self.views)


@dataclass(frozen=True, eq=False)
class Problem:
    """Each of the `n` samples has at least one view. There is no way from here to the reference labels."""

    views: list[Prepared]
    n: int
    # The numbers of clusters allowed: just one, unless the method declares that it chooses.
    k_range: range
    seed: int
    monitor: Monitor
    # The user's shares, all positive and summing to 1.
    view_weights: Floats | None = None
    device: str = "cpu"
    relations: Relations = NO_RELATIONS

    @property
    def k(self) -> int:
        return self.k_range[-1]

    @property
    def fixed_weights(self) -> Floats:
        """The user's shares, or equal ones."""
        equal = np.full(len(self.views), 1 / len(self.views))
        return equal if self.view_weights is None else self.view_weights


@dataclass(frozen=True, eq=False)
class Weights:
    """One non-negative value a view; they are reported as shares."""

    kind: WeightsKind
    values: Floats
    meaning: str


@dataclass(frozen=True, eq=False)
class Fit:
    """Labels run from 0 in any order, with -1 for noise. The optional parts follow the capabilities."""

    labels: Ints
    weights: Weights
    curve: Curve | None = None
    rule: Rule | None = None
    confidence: Floats | None = None
    # Large fits may leave out the embedding: a rule with an `embed(views, n)` method then makes it on request.
    embedding: Floats | None = None
    outputs: dict[str, Table] = field(default_factory=dict)
    # Parameters as really used, where a default was worked out or shrunk to fit the data.
    used: dict[str, Any] = field(default_factory=dict)
    # The views that the rule expects, where the method prepared them anew.
    views: list[Prepared] | None = None
    # By view, a label for each of its rows. A number means the same cluster here as in `labels`.
    view_labels: dict[str, Ints] = field(default_factory=dict)

    @property
    def n_numbers(self) -> int:
        """One more than the highest label."""
        return 1 + max(int(labels.max()) for labels in (self.labels, *self.view_labels.values()))


P = TypeVar("P", bound=Params)


def linear_memory(shape: Shape, _: Params) -> int:
    """The data, a prepared copy and a working one, and a few n x k arrays."""
    return 3 * shape.data_bytes + 16 * shape.n * shape.k


@dataclass(frozen=True)
class Method(Generic[P]):
    id: str
    family: str
    # What it does, and where it departs from its paper.
    summary: str
    reference: str
    params: type[P]
    capabilities: Capabilities
    recipe: RecipeName | Callable[[P], RecipeName]
    fit: Callable[[Problem, P], Fit]
    # Of the numbers of clusters allowed, the one that its views are prepared for.
    prepare_for: Callable[[range], int] = max
    memory: Callable[[Shape, P], int] = linear_memory
    # Raises `InputError` for what the capabilities cannot express. It runs in the API, before any data is read.
    check: Callable[[Shape, P], None] = lambda shape, params: None
