"""What every method that runs k-means shares: the number of restarts, and the report on them."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Ints, Matrix
from viewfuse_engine.methods.declaration import Fit, Params, Problem, Table


class RestartParams(Params):
    n_init: int = Field(
        10, ge=1, le=1000, description="Restarts of k-means. The best is chosen by its error."
    )


@dataclass(frozen=True, eq=False)
class Restarts:
    """Runs of k-means on `x`, or on a sample of its rows. The first is the best, improved by moving centres."""

    x: Matrix
    runs: "list[solvers.lloyd.Partition]"

    @classmethod
    def on(cls, x: Matrix, problem: Problem, params: RestartParams) -> "Restarts":
        sample = solvers.lloyd.sample_rows(x.shape[0], problem.k, np.random.default_rng(problem.seed))
        rows = x if sample is None else x[sample]
        best, *others = solvers.lloyd.restarts(
            rows, problem.k, problem.seed, params.n_init, monitor=problem.monitor
        )
        return cls(x, [solvers.breathing.improved(rows, best, problem.monitor), *others])

    def best(self, problem: Problem) -> "solvers.lloyd.Partition":
        """The best run, carried on over all rows if the restarts saw only a sample."""
        if len(self.runs[0].labels) == self.x.shape[0]:
            return self.runs[0]
        return solvers.lloyd.refine(self.x, self.runs[0].centres, monitor=problem.monitor)

    def reported_in(self, fit: Fit) -> Fit:
        table: Table = {
            "error": np.array([run.objective / len(run.labels) for run in self.runs]),
            "agreement": np.array([_adjusted_rand(self.runs[0].labels, run.labels) for run in self.runs]),
        }
        return replace(
            fit, outputs=fit.outputs | {"restarts": table}, used=fit.used | {"n_init": len(self.runs)}
        )


def _adjusted_rand(a: Ints, b: Ints) -> float:
    def pairs(sizes: Ints | Floats) -> float:
        return float(sizes @ (sizes - 1.0))

    both, first, second = (
        pairs(np.bincount(a * (b.max() + 1) + b)),
        pairs(np.bincount(a)),
        pairs(np.bincount(b)),
    )
    chance = first * second / max(len(a) * (len(a) - 1), 1)
    return 1.0 if both == first == second else (both - chance) / ((first + second) / 2 - chance)
