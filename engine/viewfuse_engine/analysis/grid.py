"""What a user asks of a sweep, and the fits that it comes to. The API imports this."""

from collections.abc import Iterator
from itertools import product
from math import prod
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from viewfuse_engine.errors import InputError
from viewfuse_engine.methods import catalogue
from viewfuse_engine.spec import ClusterCount, FitSpec, checked_params

MAX_CANDIDATES = 1_000

Seed = Annotated[int, Field(ge=0, lt=2**31)]


class MethodGrid(BaseModel):
    model_config = ConfigDict(extra="forbid")

    method: str
    params: dict[str, Any] = Field({}, description="A value, or a list of values to try, by parameter.")

    @property
    def choices(self) -> dict[str, list[Any]]:
        return {name: value if isinstance(value, list) else [value] for name, value in self.params.items()}


class SweepSpec(BaseModel):
    model_config = ConfigDict(extra="forbid")

    methods: list[str | MethodGrid] = Field(["auto"], min_length=1, max_length=MAX_CANDIDATES)
    n_clusters: (
        ClusterCount | Annotated[list[ClusterCount], Field(min_length=1, max_length=MAX_CANDIDATES)] | None
    ) = Field(None, description="The numbers to try. If left out, each candidate has its own chosen.")
    seeds: list[Seed] = Field([0], min_length=1, max_length=MAX_CANDIDATES)
    views: list[str] | None = Field(None, min_length=1, description="The views to use; all by default.")


def candidates(sweep: SweepSpec) -> list[FitSpec]:
    """Without repeats, and with those that share their preparation together."""
    grids = [MethodGrid(method=entry) if isinstance(entry, str) else entry for entry in sweep.methods]
    count = sum(prod(map(len, grid.choices.values())) * len(_counts(sweep, grid)) for grid in grids)
    if count * len(sweep.seeds) > MAX_CANDIDATES:
        message = f"The grid has more than the {MAX_CANDIDATES:,} candidates that a sweep may have. Split it."
        raise InputError("sweep_too_large", message, parameter="methods")
    return list({spec.model_dump_json(): spec for grid in grids for spec in _specs(sweep, grid)}.values())


def _counts(sweep: SweepSpec, grid: MethodGrid) -> list[int] | list[None]:
    if sweep.n_clusters is None or catalogue.find(grid.method).capabilities.n_clusters == "finds":
        return [None]
    return sweep.n_clusters if isinstance(sweep.n_clusters, list) else [sweep.n_clusters]


def _specs(sweep: SweepSpec, grid: MethodGrid) -> Iterator[FitSpec]:
    choices = grid.choices
    for name in [name for name, values in choices.items() if not values]:
        raise InputError("invalid_parameter", f"params.{name} lists no value.", parameter=f"params.{name}")
    for k, values in product(_counts(sweep, grid), product(*choices.values())):
        params = dict(sorted(zip(choices, values, strict=True)))
        checked_params(catalogue.find(grid.method), params)
        for seed in sweep.seeds:
            yield FitSpec(method=grid.method, n_clusters=k, params=params, views=sweep.views, seed=seed)
