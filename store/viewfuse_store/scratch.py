"""A folder of temporary files for each process, removed by a later one if the process dies."""

import fcntl
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path


def claim(data_dir: Path) -> Path:
    """Make this process's folder, and point `tempfile` at it.

    A lock shows that the folder is in use: unlike a process id, it holds across containers.
    """
    root = data_dir.resolve() / "scratch"
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    root.mkdir(exist_ok=True)
    # Locking the root keeps a sweep from taking a new folder before it is locked.
    guard = _lock(root, fcntl.LOCK_EX)
    try:
        for folder in root.iterdir():
            with suppress(BlockingIOError):
                os.close(_lock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB))
                shutil.rmtree(folder, ignore_errors=True)
        tempfile.tempdir = tempfile.mkdtemp(dir=root)
        _lock(Path(tempfile.tempdir), fcntl.LOCK_EX)
    finally:
        os.close(guard)
    return Path(tempfile.tempdir)


def _lock(folder: Path, how: int) -> int:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor
