"""The samples of views that are not joined: each file's rows are samples of their own."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from viewfuse_engine.arrays import Ints
from viewfuse_engine.datasets import samples
from viewfuse_engine.datasets.piece import Keys
from viewfuse_engine.datasets.samples import Samples
from viewfuse_engine.errors import InputError


def prefix(keys: Keys) -> str:
    """Files may use the same ids for different samples, so the dataset's ids say which file is meant."""
    return f"{keys.name}:"


def find(
    views: Sequence[Keys], aside: Sequence[Keys], population: Keys | None, warnings: list[str]
) -> Samples:
    if population is not None:
        message = "Unmapped views each have their own samples, so none is the `population`. Leave it out."
        raise InputError("invalid_options", message, parameter="population")
    if strays := [keys for keys in aside if keys not in views]:
        message = (
            f"The views are unmapped, so it is not known whose samples '{strays[0].name}' describes. Put its "
            "columns in the views' own tables, as `reference_column` or `describe_columns`."
        )
        raise InputError("invalid_options", message, file=strays[0].file)
    of_rows: dict[Keys, Ints] = {}
    ids, start = [], 0
    for keys in dict.fromkeys(views):
        own = samples.find([keys], [], None, False, warnings)
        ids.append(pc.binary_join_element_wise(prefix(keys), own.ids.cast(pa.string()), ""))
        of_rows[keys] = own.of_rows[keys].astype(np.int64) + start
        start += len(own.ids)
    return Samples(pa.concat_arrays(ids), of_rows)
