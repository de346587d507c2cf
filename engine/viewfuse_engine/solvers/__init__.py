"""The numeric cores that methods share.

Write `solvers.lloyd.kmeans(...)` after `from viewfuse_engine import solvers`. A module loads on first use, so
the API can list the methods without importing numba, scikit-learn or torch.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

# List each module here, so that mypy checks the calls into it.
if TYPE_CHECKING:
    from viewfuse_engine.solvers import agreement as agreement
    from viewfuse_engine.solvers import anchor_codes as anchor_codes
    from viewfuse_engine.solvers import auto_weighted as auto_weighted
    from viewfuse_engine.solvers import breathing as breathing
    from viewfuse_engine.solvers import centres as centres
    from viewfuse_engine.solvers import cluster_count as cluster_count
    from viewfuse_engine.solvers import columns as columns
    from viewfuse_engine.solvers import communities as communities
    from viewfuse_engine.solvers import consensus as consensus
    from viewfuse_engine.solvers import correlation as correlation
    from viewfuse_engine.solvers import coupling as coupling
    from viewfuse_engine.solvers import cp as cp
    from viewfuse_engine.solvers import density as density
    from viewfuse_engine.solvers import descent as descent
    from viewfuse_engine.solvers import devices as devices
    from viewfuse_engine.solvers import diffusion as diffusion
    from viewfuse_engine.solvers import discriminant as discriminant
    from viewfuse_engine.solvers import eigen as eigen
    from viewfuse_engine.solvers import fusing as fusing
    from viewfuse_engine.solvers import graphs as graphs
    from viewfuse_engine.solvers import group_factors as group_factors
    from viewfuse_engine.solvers import hals as hals
    from viewfuse_engine.solvers import lloyd as lloyd
    from viewfuse_engine.solvers import losses as losses
    from viewfuse_engine.solvers import markov as markov
    from viewfuse_engine.solvers import neighbours as neighbours
    from viewfuse_engine.solvers import operands as operands
    from viewfuse_engine.solvers import proximal as proximal
    from viewfuse_engine.solvers import reduction as reduction
    from viewfuse_engine.solvers import rows as rows
    from viewfuse_engine.solvers import self_expression as self_expression
    from viewfuse_engine.solvers import shared_neighbours as shared_neighbours
    from viewfuse_engine.solvers import sharing as sharing
    from viewfuse_engine.solvers import symmetric_nmf as symmetric_nmf
    from viewfuse_engine.solvers import tensors as tensors
    from viewfuse_engine.solvers import terms as terms
    from viewfuse_engine.solvers import threads as threads
    from viewfuse_engine.solvers import trainer as trainer
    from viewfuse_engine.solvers import tucker as tucker
    from viewfuse_engine.solvers import weighted_lloyd as weighted_lloyd
    from viewfuse_engine.solvers import weighting as weighting
    from viewfuse_engine.solvers import whitening as whitening


def __getattr__(name: str) -> ModuleType:
    if name.startswith("_"):
        raise AttributeError(name)
    return import_module(f"{__name__}.{name}")
