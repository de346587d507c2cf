"""Gives a new fit the cluster numbers of an earlier one, by the samples that they share."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from viewfuse_engine.analysis.partitions import best_matching, overlaps
from viewfuse_engine.arrays import Ints
from viewfuse_engine.errors import InputError
from viewfuse_engine.fitting import Result, renumbered
from viewfuse_engine.methods.declaration import Table
from viewfuse_engine.model import renumber

# A number is handed on only if the two clusters have this share of the smaller one in common.
LEAST_OVERLAP = 0.2


@dataclass(frozen=True, eq=False)
class Earlier:
    """The samples that an earlier job also had: their positions here, and their labels there."""

    samples: Ints
    labels: Ints
    # The lowest number that no cluster has had yet, in that job or in those that it was aligned to.
    next_number: int

    @classmethod
    def shared_with(cls, ids: pa.Array, earlier_ids: pa.Array, labels: Ints, next_number: int) -> "Earlier":
        if ids.equals(earlier_ids):
            return cls(np.arange(len(ids)), labels, next_number)
        there = pc.index_in(ids, value_set=earlier_ids.cast(ids.type)).fill_null(-1).to_numpy()
        if not len(samples := np.flatnonzero(there >= 0)):
            message = (
                "align_to: that job has no sample id in common with this dataset. "
                f"Its ids look like '{earlier_ids[0]}', and these like '{ids[0]}'."
            )
            raise InputError("no_shared_ids", message, parameter="align_to")
        return cls(samples, labels[there[samples]], next_number)


def align(result: Result, earlier: Earlier) -> Result:
    """A cluster with no predecessor gets a new number. It adds the outputs `moves` and `moved`."""
    k = result.fit.n_numbers
    table = overlaps(result.labels[earlier.samples], earlier.labels)[1:, 1:]
    cells = table.tocoo()
    smaller = np.minimum(table.sum(axis=1)[cells.row], table.sum(axis=0)[cells.col])
    table.data[cells.data < LEAST_OVERLAP * smaller] = 0
    table.eliminate_zeros()
    heirs, inherited = best_matching(table)
    numbers = np.full(k, -1, np.int32)
    numbers[heirs] = inherited
    numbers[numbers < 0] = earlier.next_number + np.arange(k - len(heirs))

    aligned = replace(
        result,
        fit=renumbered(result.fit, numbers),
        model=replace(result.model, numbering=renumber(result.model.numbering, numbers)),
    )
    outputs = aligned.fit.outputs | _moves(aligned, earlier)
    warnings = result.warnings + _notes(numbers, earlier)
    return replace(aligned, fit=replace(aligned.fit, outputs=outputs), warnings=warnings)


def _moves(result: Result, earlier: Earlier) -> dict[str, Table]:
    fitted = np.isin(earlier.samples, result.samples, assume_unique=True)
    samples, before = earlier.samples[fitted], earlier.labels[fitted]
    after = result.labels[samples]
    cells, moved = overlaps(before, after).tocoo(), before != after
    return {
        "moves": {"from_cluster": cells.row - 1, "to_cluster": cells.col - 1, "count": cells.data},
        "moved": {
            "sample": np.searchsorted(result.samples, samples[moved]),
            "from_cluster": before[moved],
            "to_cluster": after[moved],
        },
    }


def _notes(numbers: Ints, earlier: Earlier) -> list[str]:
    new = numbers[numbers >= earlier.next_number]
    gone = np.setdiff1d(earlier.labels[earlier.labels >= 0], numbers)
    facts = (
        ("Clusters with no predecessor got new numbers", new),
        ("Earlier clusters with no successor", gone),
    )
    return [f"{fact}: {', '.join(map(str, which))}." for fact, which in facts if len(which)]
