""".npy, .npz, and SciPy's sparse .npz. Nothing is unpickled."""

import numpy as np
import scipy.sparse as sp

from viewfuse_engine.datasets.readers import variables
from viewfuse_engine.datasets.readers.request import Request
from viewfuse_engine.datasets.source import Sources, fault


def read(request: Request) -> Sources:
    try:
        return _read(request)
    except ValueError as error:
        if "allow_pickle" not in str(error) and "Python objects" not in str(error):
            raise
        text = (
            "it holds Python objects, which are pickled and never opened. Save it as numbers: astype(float)."
        )
        raise fault("unsupported_format", request.file, text) from None


def _read(request: Request) -> Sources:
    with request.path.open("rb") as stream:
        is_archive = stream.read(2) == b"PK"
    if not is_archive:
        array = np.asarray(np.load(request.path, mmap_mode="c", allow_pickle=False))
        if array.dtype.kind in "USV" and array.ndim in (1, 2):
            return {"": variables.records(array, request.file)}
        return {"": variables.grid(array, request.file, request)}
    with np.load(request.path, allow_pickle=False) as arrays:
        if {"format", "shape", "data"} <= set(arrays):
            request.budget.check_either_way(tuple(arrays["shape"].tolist()), request.file)
            return {"": variables.grid(sp.load_npz(request.path), request.file, request)}
        loaded = {name: None if request.ignored(name) else arrays[name] for name in arrays}
    return variables.sort(loaded, request, either_way=False)
