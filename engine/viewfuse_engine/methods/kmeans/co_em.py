"""Co-EM: a mixture in each view, whose M step uses the other views' posteriors."""

from typing import Literal

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Ints, Matrix
from viewfuse_engine.errors import InputError
from viewfuse_engine.methods import on_centres
from viewfuse_engine.methods.declaration import Fit, Method, Problem, Shape
from viewfuse_engine.methods.on_centres import PatientParams, Run
from viewfuse_engine.methods.parts import fixed_weights
from viewfuse_engine.placement.mixture import Components, Mixture, posterior

# Added to every Gaussian variance, as a share of its column's.
VARIANCE_FLOOR = 1e-3


class Params(PatientParams):
    family: Literal["gaussian", "multinomial"] = Field(
        "gaussian",
        description="Gaussians with diagonal covariance, or multinomials over counts as in the paper.",
    )
    eta: float = Field(
        1.0,
        ge=0,
        le=1,
        description="How much of the M step comes from the other views. At 0 they are independent.",
    )


def fit(problem: Problem, params: Params) -> Fit:
    blocks, k, counts = [view.data for view in problem.views], problem.k, params.family == "multinomial"
    for view in problem.views:
        if counts and view.data.min() < 0:
            message = f"The multinomial family needs counts, and view '{view.name}' is prepared with negative values."
            raise InputError("negative_counts", message, view=view.name)
    squares = [None if counts else block * block for block in blocks]

    def run(start: Ints) -> Run:
        posteriors = np.stack([0.9 * solvers.weighted_lloyd.votes(start[None], k) + 0.1 / k] * len(blocks))
        least = np.inf
        for _ in on_centres.patient_sweeps(problem, params):
            loss, fitted = 0.0, []
            for v, (x, squared) in enumerate(zip(blocks, squares, strict=True)):
                total = posteriors.sum(axis=0)
                others = np.maximum(total - posteriors[v], 0) / (len(blocks) - 1)
                shares = (1 - params.eta) * posteriors[v] + params.eta * others
                log_prior = np.log(total.mean(axis=0, dtype=np.float64) / len(blocks) + 1e-12)
                fitted.append(_multinomials(x, shares) if squared is None else _gaussians(x, squared, shares))
                posteriors[v], evidence = posterior(fitted[v].log_density(x, squared) + log_prior)
                loss -= evidence.mean()
            problem.monitor.step(loss)
            if loss < least:
                least, rule = loss, Mixture(fitted, log_prior)
        return Run(least, rule, fixed_weights(problem))

    directions = [solvers.rows.unit_rows(block**0.5) for block in blocks] if counts else None
    return on_centres.best_run(problem, params, run, directions)


def _multinomials(x: Matrix, shares: Floats) -> Components:
    smoothed = 1 + x.T @ shares
    return Components(np.log(smoothed / smoothed.sum(axis=0)), None, np.zeros(shares.shape[1]))


def _gaussians(x: Matrix, squared: Matrix, shares: Floats) -> Components:
    sizes = shares.sum(axis=0, dtype=np.float64) + 1e-12
    sums, square_sums = x.T @ shares, squared.T @ shares
    spread = np.maximum(square_sums.sum(axis=1) / sizes.sum() - (sums.sum(axis=1) / sizes.sum()) ** 2, 0)
    floor = VARIANCE_FLOOR * np.maximum(spread, 1e-3 * spread.mean() + 1e-12)
    means = sums / sizes
    variances = np.maximum(square_sums / sizes - means**2, 0) + floor[:, None]
    constant = -0.5 * (means**2 / variances + np.log(2 * np.pi * variances)).sum(axis=0)
    return Components((means / variances).astype(np.float32), (-0.5 / variances).astype(np.float32), constant)


def memory(shape: Shape, params: Params) -> int:
    return on_centres.memory_unreduced(shape, params) + 40 * shape.n * shape.k


METHOD = Method(
    id="co-em",
    family="k-means",
    summary="A mixture model in each view, fitted to the other views' posteriors; labels follow the mean posterior. "
    "The paper has two views of counts; the Gaussian family and more views are additions.",
    reference="Bickel and Scheffer, Multi-view clustering, ICDM 2004",
    params=Params,
    capabilities=on_centres.capabilities("negative log-likelihood per sample", monotone=False, min_views=2),
    recipe=lambda params: "counts" if params.family == "multinomial" else "embedded",
    fit=fit,
    memory=memory,
)
