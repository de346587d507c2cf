"""Starts child processes that do not outlive their parent."""

import ctypes
import signal
import sys
from collections.abc import Callable
from functools import partial

PR_SET_PDEATHSIG = 1


def on_parent_death(signum: int = signal.SIGKILL) -> Callable[[], object] | None:
    """A `preexec_fn`. Only Linux has the signal, and sends it when the starting *thread* ends."""
    if sys.platform != "linux":
        return None
    return partial(ctypes.CDLL(None).prctl, PR_SET_PDEATHSIG, int(signum))


def python_module(name: str, *arguments: str) -> list[str]:
    # -P keeps a user's own `random.py` or `viewfuse/` in the current folder from being imported.
    return [sys.executable, "-P", "-m", name, *arguments]
