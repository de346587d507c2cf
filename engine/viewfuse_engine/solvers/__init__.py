"""The numeric cores that methods share.

Write `solvers.lloyd.kmeans(...)` after `from viewfuse_engine import solvers`. A module loads on first use, so
the API can list the methods without importing numba, scikit-learn or torch.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

# List each module here, so that mypy checks the calls into it.
if TYPE_CHECKING:
    from viewfuse_engine.solvers import eigen as eigen
    from viewfuse_engine.solvers import graphs as graphs
    from viewfuse_engine.solvers import lloyd as lloyd
    from viewfuse_engine.solvers import neighbours as neighbours
    from viewfuse_engine.solvers import reduction as reduction
    from viewfuse_engine.solvers import rows as rows
    from viewfuse_engine.solvers import threads as threads


def __getattr__(name: str) -> ModuleType:
    if name.startswith("_"):
        raise AttributeError(name)
    return import_module(f"{__name__}.{name}")
