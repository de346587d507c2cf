"""Where a method departs from the contract suite's defaults. Each family adds a module here that defines

TERMS = {"method-id": Terms(params={"epochs": 20}, exempt={"view_order": "It reads the views as a sequence."})}
"""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module

from tests.engine.support import planted


@dataclass(frozen=True)
class Terms:
    # Takes n, k and seed, and gives (views, true labels) as `planted` does.
    data: Callable | None = None
    params: dict = field(default_factory=dict)
    # The reason, by the name of a test in test_contract.py without its "test_".
    exempt: dict[str, str] = field(default_factory=dict)
    # How far a curve that is declared monotone may go the wrong way, as a share of its size.
    slack: float = 1e-5

    def planted(self, views=2, n=60, k=3, seed=0):
        return self.data(n=n, k=k, seed=seed) if self.data else planted(n, k, (5, 7, 4)[:views], seed=seed)


@cache
def declared():
    modules = [import_module(found.name) for found in pkgutil.iter_modules(__path__, f"{__name__}.")]
    return {method: terms for module in modules for method, terms in module.TERMS.items()}
