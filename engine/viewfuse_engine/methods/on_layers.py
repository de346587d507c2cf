"""What the deep factorizations share: the widths of their layers, and layers of semi-NMF."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field, field_validator

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Matrix
from viewfuse_engine.methods import on_factors
from viewfuse_engine.methods.declaration import Problem, Shape, Table
from viewfuse_engine.methods.on_factors import FactorParams

PRETRAINING_SWEEPS = 10
FINE_PER_CLUSTER = 4


class LayerParams(FactorParams):
    layers: list[Annotated[int, Field(ge=2, le=2000)]] | None = Field(
        None,
        min_length=1,
        max_length=5,
        description="The falling widths of the layers below the top one. By default one, of four components a "
        "cluster. None is made narrower than the top.",
    )

    @field_validator("layers")
    @classmethod
    def _falling(cls, layers: list[int] | None) -> list[int] | None:
        if layers and layers != sorted(set(layers), reverse=True):
            raise ValueError("each layer must be narrower than the one before")
        return layers


def widths(problem: Problem, params: LayerParams) -> list[int]:
    """Of every layer, the top one last."""
    rank = on_factors.rank_of(problem, params)
    return [
        *(max(min(width, problem.n // 2), rank) for width in params.layers or [FINE_PER_CLUSTER * rank]),
        rank,
    ]


class Top:
    """Semi-NMF: one non-negative `w`, changed in place, under a basis of any sign for each view.

    In a stack of linear layers the least-squares steps for the Z multiply out to this basis, so it is the
    whole of fine-tuning. `decay` weighs a penalty on the squared size of the bases.
    """

    def __init__(self, matrices: Sequence[Matrix], w: Floats, decay: float = 0.0) -> None:
        self.data, self.w = [solvers.operands.Data(x) for x in matrices], w
        self.scales = np.array([1 / x.mean_square for x in self.data])
        self.radius = (w.shape[1] / len(w)) ** 0.5
        w *= self.radius / np.linalg.norm(w, axis=1, keepdims=True)
        self.decay = decay * self.radius**2
        self.bases: list[Floats] = []

    def sweep(self, weights: Floats, ridge: float = 0.0, pull: Floats | float = 0.0) -> Floats:
        """Gives each view's error. A ridge needs the rows of `w` to keep their length."""
        w, decay = self.w, self.decay * np.eye(len(self.w))
        inverse = np.linalg.pinv(solvers.operands.gram(w) + decay, 1e-7, hermitian=True)
        self.bases = [(inverse @ x.down(w)).astype(np.float32) for x in self.data]
        grams = np.array(
            [solvers.operands.gram(h) * scale for h, scale in zip(self.bases, self.scales, strict=True)]
        )
        crosses = [
            x.across(h * np.float32(s)) for x, h, s in zip(self.data, self.bases, self.scales, strict=True)
        ]
        cross = pull + sum(part * np.float32(weight) for part, weight in zip(crosses, weights, strict=True))
        if ridge:
            solvers.hals.lower_on(
                "sphere", self.radius, w, np.tensordot(weights, grams, 1), np.asarray(cross), ridge
            )
        else:
            solvers.hals.lower(w, np.tensordot(weights, grams, 1), np.asarray(cross))
        explained = 2 * np.array([solvers.operands.inner(part, w) for part in crosses])
        return np.maximum(w.shape[1] - explained + np.tensordot(grams, solvers.operands.gram(w) + decay), 0)


def pretrained(problem: Problem, params: LayerParams) -> tuple[Floats, Table, dict[str, Any]]:
    """Each view's layers, one on another, then the top one on them all.

    Gives the top coefficients, each sample's strongest component in every lower layer, and the widths used.
    """
    *lower, rank = widths(problem, params)
    hasty = params.model_copy(update={"n_init": 1})
    table: Table = {"sample": np.arange(problem.n)}
    lasts = []
    for view, reduced in zip(problem.views, on_factors.embedded(problem), strict=True):
        x = view.data
        for level, width in enumerate(lower):
            w = _layer(problem, [x], on_factors.first_coefficients(problem, hasty, reduced.data, width))
            table[f"{view.name}_layer_{level + 1}"] = w.argmax(axis=0)
            x = np.ascontiguousarray(w.T)
        lasts.append(x)
    return (
        _layer(problem, lasts, on_factors.first_coefficients(problem, params, rank=rank)),
        table,
        {"layers": lower},
    )


def _layer(problem: Problem, matrices: Sequence[Matrix], w: Floats) -> Floats:
    layer = Top(matrices, w)
    for _ in range(PRETRAINING_SWEEPS):
        problem.monitor.tick()
        layer.sweep(np.ones(len(matrices)))
    return (
        w * np.float32(layer.radius) / np.maximum(np.linalg.norm(w, axis=1, keepdims=True), np.float32(1e-12))
    )


def memory(shape: Shape, params: LayerParams) -> int:
    links = 48 * getattr(params, "n_neighbours", 0) * shape.n * (len(shape.views) + 1)
    widest = max(params.layers or [FINE_PER_CLUSTER * (params.rank or shape.k)])
    return on_factors.memory(shape, params, rank=widest) + links
