"""Makes a prepared view non-negative by giving its negative values columns of their own."""

from dataclasses import replace

import numpy as np

from viewfuse_engine.arrays import Matrix
from viewfuse_engine.prepare.prepared import Prepared
from viewfuse_engine.prepare.steps import Pipeline, SplitSigns


def has_negatives(data: Matrix) -> bool:
    return bool(np.fmin.reduce(data if isinstance(data, np.ndarray) else data.data, None, initial=0) < 0)


def split(view: Prepared) -> Prepared:
    if not (isinstance(pipeline := view.transform, Pipeline) and has_negatives(view.data)):
        return view
    description = f"{pipeline.description}; negative values in columns of their own"
    return Prepared(
        view.view, replace(pipeline, steps=[*pipeline.steps, SplitSigns()], description=description)
    )
