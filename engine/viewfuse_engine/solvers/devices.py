"""Moves arrays, and dataclasses and lists of them, between the host and a torch device, and sizes its threads."""

import dataclasses
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from viewfuse_engine.arrays import Matrix

# A step of fewer multiplications is many short operations. Threads gain little there, and where the cores are
# shared they wait for each other at every one, which can take twenty times as long.
WORTH_THREADS = 2e8


@contextmanager
def threads_for(multiplications: float) -> Iterator[None]:
    """Never tick the monitor inside: that is when the worker changes the number of threads."""
    allowed = torch.get_num_threads()
    torch.set_num_threads(allowed if multiplications > WORTH_THREADS else 1)
    try:
        yield
    finally:
        torch.set_num_threads(allowed)


def put(array: Matrix, device: str | torch.device) -> Tensor:
    """Sparse stays sparse. On the CPU it shares the array's memory, so never write to it."""
    if isinstance(array, np.ndarray):
        dtype = np.float32 if array.dtype.kind == "f" else np.int64
        return torch.from_numpy(np.require(array, dtype, ["C", "W"])).to(device)
    # Torch requires each row's columns in order.
    array = array if array.has_sorted_indices else array.sorted_indices()
    index = np.int32 if array.nnz < 2**31 else np.int64
    starts, columns = (torch.from_numpy(part.astype(index)) for part in (array.indptr, array.indices))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # that CSR support is in beta
        return torch.sparse_csr_tensor(
            starts, columns, put(array.data, device), array.shape, device=device, check_invariants=False
        )


def fetch(tree: Any) -> Any:
    """The same, with a numpy array for each tensor."""
    return _mapped(tree, lambda tensor: tensor.detach().cpu().numpy())


def trainable(tree: object) -> list[Tensor]:
    found: list[Tensor] = []
    _mapped(tree, found.append)
    return [tensor for tensor in found if tensor.requires_grad]


def _mapped(tree: Any, change: Callable[[Tensor], Any]) -> Any:
    if isinstance(tree, Tensor):
        return change(tree)
    if isinstance(tree, list | tuple):
        return [_mapped(item, change) for item in tree]
    if dataclasses.is_dataclass(tree) and not isinstance(tree, type):
        return dataclasses.replace(tree, **{name: _mapped(part, change) for name, part in vars(tree).items()})
    return tree
