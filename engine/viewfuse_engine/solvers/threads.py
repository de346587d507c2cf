"""Spreads independent pieces of work over the job's threads."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import numba
import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

# With fewer multiplications than this in all, starting threads costs more than it saves.
WORTH_THREADS = 5e7

T = TypeVar("T")
R = TypeVar("R")


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For work on small matrices. BLAS threads gain nothing there, and on a busy machine they spin."""
    with _blas().limit(limits=1):
        yield


def each(function: Callable[[T], R], items: Sequence[T], work: float, tick: Callable[[], None]) -> list[R]:
    """`function` of every item, in order. `tick` runs in the caller's thread after each, and may raise.

    The results must not depend on the number of threads, and `function` must not touch the monitor.
    """

    def gather(results: Iterator[R]) -> list[R]:
        gathered = []
        for result in results:
            gathered.append(result)
            tick()
        return gathered

    count = min(numba.get_num_threads(), len(items)) if work >= WORTH_THREADS else 1
    if count <= 1:
        return gather(map(function, items))
    with one_blas_thread():
        # numba's count is per thread: setting it to 1 keeps nested calls from starting threads of their own.
        pool = ThreadPoolExecutor(count, initializer=numba.set_num_threads, initargs=(1,))
        try:
            return gather(pool.map(function, items))
        finally:
            pool.shutdown(cancel_futures=True)


def slices(n: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def no_tick() -> None:
    pass
