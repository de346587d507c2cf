"""The numeric cores that methods share.

Write `solvers.lloyd.run(...)` after `from viewfuse_engine import solvers`. A module loads on first use, so
the API can list the methods without importing numba, scikit-learn or torch.
"""

from importlib import import_module
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    if name.startswith("_"):
        raise AttributeError(name)
    return import_module(f"{__name__}.{name}")
