"""Weighted kernel k-means (MVKKM): minimise sum_v mu_v^gamma D_v, with D_v the error in view v's feature space."""

from typing import Literal

import numpy as np
from pydantic import Field

from viewfuse_engine import solvers
from viewfuse_engine.arrays import Floats, Ints
from viewfuse_engine.methods import on_centres
from viewfuse_engine.methods.declaration import Fit, Method, Problem, Shape, Weights
from viewfuse_engine.methods.on_centres import Run, SweepParams
from viewfuse_engine.methods.parts import Floor, Gamma, sweeps
from viewfuse_engine.placement.kernel_centres import Kernel, KernelCentres

MEANING = "Each view's coefficient in the summed kernel. It grows as the view's clusters get tighter."


class Params(SweepParams):
    kernel: Literal["gaussian", "linear"] = Field("gaussian", description="The kernel of every view.")
    width: float = Field(1.0, ge=0.01, le=100, description="The Gaussian's width, in median distances.")
    gamma: Gamma = 5.0
    floor: Floor = 0.5


def fit(problem: Problem, params: Params) -> Fit:
    k, kernels, matrices = problem.k, [], []
    for view in problem.views:
        problem.monitor.tick()
        width = (
            params.width * solvers.graphs.median_distance(view.data) if params.kernel == "gaussian" else None
        )
        kernels.append(Kernel(view.data, width))
        matrices.append(kernels[-1].against(view.data))
    diagonals = np.array([matrix.diagonal() for matrix in matrices])
    # Dividing by the variance in its feature space makes each view count alike.
    scales = 1 / np.maximum(
        diagonals.mean(axis=1) - [matrix.mean(dtype=np.float64) for matrix in matrices], 1e-6
    )

    def run(labels: Ints) -> Run:
        for _ in sweeps(problem.monitor, params.max_iter, params.tol):
            members = solvers.weighted_lloyd.votes(labels[None], k)
            sizes = members.sum(axis=0)
            members /= np.maximum(sizes, 1)
            products = np.stack([matrix @ members for matrix in matrices])
            lengths = np.einsum("vik,ik->vk", products, members, dtype=np.float64)
            errors = scales * (diagonals.mean(axis=1, dtype=np.float64) - lengths @ sizes / problem.n)
            weights, objective = solvers.weighting.power(errors + params.floor, params.gamma)
            problem.monitor.step(objective)
            distances = diagonals[:, :, None] - 2 * products + lengths[:, None, :]
            labels = solvers.weighted_lloyd.cheapest(np.tensordot(weights * scales, distances, 1))
        rule = KernelCentres(kernels, members, lengths, weights * scales)
        return Run(objective, rule, Weights("learned", weights, MEANING))

    return on_centres.best_run(problem, params, run, more_starts=[_spectral_start(problem, matrices, scales)])


def _spectral_start(problem: Problem, matrices: list[Floats], scales: Floats) -> Ints:
    """k-means on the views cannot start a narrow kernel near clusters that wind around each other."""
    summed = sum(float(scale) * matrix for scale, matrix in zip(scales, matrices, strict=True))
    vectors = solvers.eigen.top(
        solvers.graphs.normalised(np.abs(summed)), problem.k, monitor=problem.monitor
    ).vectors
    return solvers.lloyd.kmeans(solvers.rows.unit_rows(vectors), problem.k, problem.seed).labels


def memory(shape: Shape, params: Params) -> int:
    return on_centres.memory(shape, params) + 4 * (len(shape.views) + 4) * shape.n**2


METHOD = Method(
    id="kernel-kmeans",
    family="k-means",
    summary="k-means in the space of a learned sum of the views' kernels. It starts from k-means and from the "
    "kernel's eigenvectors, not by the paper's global search, and adds `floor` to each view's error.",
    reference="Tzortzis and Likas, Kernel-based weighted multi-view clustering, ICDM 2012",
    params=Params,
    capabilities=on_centres.capabilities("weighted kernel error per sample", max_samples=10_000),
    recipe="embedded",
    fit=fit,
    memory=memory,
)
