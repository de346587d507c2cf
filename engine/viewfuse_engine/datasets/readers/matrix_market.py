"""Matrix Market."""

import re

import scipy.io

from viewfuse_engine.datasets.readers import variables
from viewfuse_engine.datasets.readers.request import Request
from viewfuse_engine.datasets.source import Sources, fault


def read(request: Request) -> Sources:
    rows, columns, entries, *_ = scipy.io.mminfo(request.path)
    request.budget.check_either_way((rows, columns), request.file)
    # The arrays are made at their declared size before any entry is read.
    request.budget.allow(8 * entries, request.file)
    try:
        data = scipy.io.mmread(request.path, spmatrix=False)
    except ValueError as error:
        if (found := re.match(r"Line (\d+): (.*)", str(error))) is None:
            raise
        raise fault("malformed_row", request.file, found[2], int(found[1])) from None
    grid = variables.grid(data, request.file, request)
    grid.either_way = True
    return {"": grid}
