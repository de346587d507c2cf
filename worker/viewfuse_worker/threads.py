"""Sets the size of every numeric thread pool in the runner."""

import sys

import pyarrow as pa
from threadpoolctl import ThreadpoolController

# Below this many values, starting and joining threads costs more than they save.
THREADED_VALUES = 200_000


class Threads:
    """`share` is this task's part of the cores. It changes as the worker's other tasks start and end."""

    def __init__(self) -> None:
        self.share = 1
        self._small = False
        self._applied = (0, False)
        self._pools = ThreadpoolController()

    def suit(self, n_values: int | None) -> None:
        """Say how much data the task has, if that is known."""
        self._small = n_values is not None and n_values < THREADED_VALUES
        self.apply()

    def apply(self) -> None:
        count = 1 if self._small else self.share
        # Torch loads in the middle of the first task that needs it.
        wanted = count, "torch" in sys.modules
        if wanted == self._applied:
            return
        self._applied = wanted
        # BLAS's threads spin between products, which is ten times slower whenever the cores are busy.
        self._pools.limit(limits={"blas": 1, "openmp": count})
        pa.set_cpu_count(count)
        for name in ("numba", "torch"):
            if library := sys.modules.get(name):
                library.set_num_threads(count)
