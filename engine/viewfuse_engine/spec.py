"""What a user asks of a fit, and everything that can be refused before the data is read."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from viewfuse_engine.datasets.summary import DatasetSummary, ViewSummary
from viewfuse_engine.errors import InputError
from viewfuse_engine.methods import catalogue
from viewfuse_engine.methods.declaration import Method, Params, Shape
from viewfuse_engine.prepare.prepared import RecipeName

MAX_CLUSTERS = 2_000
MAX_CANDIDATES = 200
# With no number given, k is chosen up to this many.
DEFAULT_MAX_CLUSTERS = 40

ClusterCount = Annotated[int, Field(ge=2, le=MAX_CLUSTERS, strict=True)]


class ClusterRange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    min: ClusterCount = 2
    max: ClusterCount


class FitSpec(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    method: str = "auto"
    n_clusters: ClusterCount | ClusterRange | None = Field(
        None, description="A number, a range to choose from, or left out to have it chosen."
    )
    params: dict[str, Any] = Field({}, description="See the method's `params_schema`.")
    views: list[str] | None = Field(None, min_length=1, description="The views to use; all by default.")
    view_weights: dict[str, Annotated[float, Field(ge=0, le=1e12)]] | None = Field(
        None, description="A weight for every view used. A view with weight 0 is left out of the fit."
    )
    prepare: dict[str, RecipeName] = Field({}, description="Replaces the method's preparation, by view.")
    seed: int = Field(0, ge=0, lt=2**31)


@dataclass(frozen=True)
class Plan:
    """A spec that has passed every check, resolved against its dataset."""

    spec: FitSpec
    method: Method[Any]
    params: Params
    # The views that are fitted.
    views: list[str]
    k_range: range
    memory_bytes: int


def plan(spec: FitSpec, data: DatasetSummary, memory_limit: int | None = None) -> Plan:
    method = catalogue.find(spec.method)
    params = checked_params(method, spec.params)
    views = _fitted_views(spec, data)
    n = min(data.n_samples, sum(view.n_present for view in views))
    k_range = _k_range(spec, method, n)
    shape = Shape(n, k_range[-1], views, data.unmapped)
    if reason := _unable(method, shape, spec):
        raise InputError(
            "method_unsuitable", f"{method.id} {reason}. {_others(shape, spec)}", parameter="method"
        )
    if data.unmapped and len(k_range) > 1:
        message = "The number of clusters cannot be chosen for unmapped views. Give n_clusters as a number."
        raise InputError("invalid_n_clusters", message, parameter="n_clusters")
    method.check(shape, params)
    memory = method.memory(shape, params)
    if memory_limit is not None and memory > memory_limit:
        message = (
            f"{method.id} would need about {memory / 1e9:.2f} GB; a job may use {memory_limit / 1e9:.2f} GB."
        )
        raise InputError(
            "memory_limit", f"{message} {_others(shape, spec, memory_limit)}", parameter="method"
        )
    return Plan(spec, method, params, [view.name for view in views], k_range, memory)


def checked_params(method: Method[Any], given: dict[str, Any]) -> Params:
    try:
        return method.params.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(["params", *map(str, first["loc"][:1])])
        known = ", ".join(method.params.model_fields) or "none"
        message = f"{name}: {first['msg']}. The parameters of {method.id} are: {known}."
        raise InputError("invalid_parameter", message, parameter=name) from None


def _fitted_views(spec: FitSpec, data: DatasetSummary) -> list[ViewSummary]:
    known = [view.name for view in data.views]
    for parameter in ("views", "view_weights", "prepare"):
        for name in getattr(spec, parameter) or ():
            if name not in known:
                message = f"{parameter}: the dataset has no view '{name}'. Its views are: {', '.join(known)}."
                raise InputError("unknown_view", message, parameter=parameter, view=name)
    views = [view for view in data.views if spec.views is None or view.name in spec.views]
    for view in views:
        if view.kind == "graph" and view.n_features != view.n_present:
            message = (
                f"'{view.name}' holds links to an earlier fit's nodes: it can be predicted, but not fitted."
            )
            raise InputError("not_a_graph", f"{message} Upload it without `like`.", view=view.name)
    if spec.view_weights is None:
        return views
    for view in views:
        if view.name not in spec.view_weights:
            message = f"view_weights has no weight for '{view.name}'. Give it one, or 0 to leave it out."
            raise InputError("invalid_parameter", message, parameter="view_weights", view=view.name)
    if not (weighted := [view for view in views if spec.view_weights[view.name] > 0]):
        raise InputError("invalid_parameter", "view_weights are all 0.", parameter="view_weights")
    return weighted


def _k_range(spec: FitSpec, method: Method[Any], n: int) -> range:
    def refuse(message: str) -> InputError:
        return InputError("invalid_n_clusters", message, parameter="n_clusters")

    match spec.n_clusters:
        case None:
            low, high = 2, min(DEFAULT_MAX_CLUSTERS, max(2, n // 2))
        case _ if method.capabilities.n_clusters == "finds":
            raise refuse(f"{method.id} finds its own number of clusters: leave n_clusters out.")
        case ClusterRange(min=low, max=high):
            if not 0 <= high - low < MAX_CANDIDATES:
                raise refuse(f"n_clusters.max must be at least min, and less than min + {MAX_CANDIDATES}.")
        case count:
            low = high = count
    if high > n:
        raise refuse(f"{high} clusters cannot be made from {n} samples. Ask for fewer, or add samples.")
    return range(low, high + 1)


def _unable(method: Method[Any], shape: Shape, spec: FitSpec) -> str | None:
    """Why the method cannot take this problem, as words that follow its name."""
    can = method.capabilities
    if shape.unmapped and "links" not in can.relations:
        return "takes no unmapped views"
    for view in shape.views:
        if view.kind not in can.kinds:
            return f"takes no view of kind {view.kind}, such as '{view.name}'"
        if view.n_present < shape.n and not can.missing_views:
            return f"needs every sample in every view, and '{view.name}' has {view.n_present} of {shape.n}"
    if len(shape.views) < can.min_views:
        return f"needs at least {can.min_views} views"
    if can.max_views is not None and len(shape.views) > can.max_views:
        return f"takes at most {can.max_views} views (choose them with `views`)"
    if can.max_samples is not None and shape.n > can.max_samples:
        return f"costs time or memory quadratic in the samples, and takes at most {can.max_samples:,}"
    if spec.view_weights is not None and not can.view_weights:
        return "does not take view_weights"
    return None


def _others(shape: Shape, spec: FitSpec, memory_limit: int | None = None) -> str:
    able = [
        method.id
        for method in catalogue.all_methods().values()
        if method.id != spec.method
        and not _unable(method, shape, spec)
        and (memory_limit is None or method.memory(shape, method.params()) <= memory_limit)
    ]
    if able:
        return f"Use a method that can take this data, such as {' or '.join(able[:3])}."
    return "Use fewer views or samples, or have the operator raise VIEWFUSE_JOB_MEMORY."
