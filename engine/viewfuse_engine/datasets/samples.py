"""Decides who the samples are, and which sample each row of each file belongs to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from viewfuse_engine.arrays import Ints
from viewfuse_engine.datasets.piece import Keys
from viewfuse_engine.datasets.source import fault, listed, quoted
from viewfuse_engine.datasets.tables import spelling
from viewfuse_engine.errors import InputError

MANY_IDS = 500_000


@dataclass(frozen=True, eq=False)
class Samples:
    ids: pa.Array
    # The sample of each row, or -1 where it is none of them.
    of_rows: dict[Keys, Ints]
    positional: bool = False


def find(
    views: Sequence[Keys],
    aside: Sequence[Keys],
    population: Keys | None,
    replaying: bool,
    warnings: list[str],
) -> Samples:
    """`aside` holds labels and described columns, which add no samples."""
    every = list(dict.fromkeys([*([population] if population else []), *views, *aside]))
    places = _positions([keys for keys in every if keys.ids is None])
    if len(places) == len(every):
        filled = np.zeros(1 + max(int(rows.max(initial=0)) for rows in places.values()), bool)
        for keys in views:
            filled[places[keys]] = True
        numbers, index = np.flatnonzero(filled), np.where(filled, np.cumsum(filled) - 1, -1)
        return Samples(_as_ids(numbers), {keys: index[rows] for keys, rows in places.items()}, True)
    keyed = [keys for keys in every if keys.ids is not None]
    for keys in keyed:
        _require_filled(keys)
    ids = {
        keys: keys.ids if keys.ids is not None else _ids_for(keys, places[keys], keyed, warnings)
        for keys in every
    }
    union, codes = _union(ids)
    for keys in keyed:
        _require_unique(keys, codes[keys])
    if not replaying and any(len(rows) < len(union) for rows in codes.values()):
        _require_overlap(ids, codes, len(union))
        _require_one_spelling(union, codes)
    # Ids are numbered as they first come, so the samples are the first of them.
    n = 1 + max(int(codes[keys].max(initial=-1)) for keys in ([population] if population else views))
    return Samples(union[:n], {keys: np.where(rows < n, rows, -1) for keys, rows in codes.items()})


def _as_ids(numbers: Ints) -> pa.Array:
    return pa.array(numbers).cast(pa.string())


def _positions(positional: Sequence[Keys]) -> dict[Keys, Ints]:
    """Empty rows keep their place if the lengths agree that way: they are samples that lack the view."""
    if len({keys.n_with_empty or keys.n for keys in positional}) <= 1:
        return {keys: np.arange(keys.n) if keys.positions is None else keys.positions for keys in positional}
    first = positional[0]
    if other := next((keys for keys in positional if keys.n != first.n), None):
        cause = "Give each an id column or `ids`; if one has a column a sample, set `transpose`."
        if abs(first.n - other.n) == 1:
            cause = f"One may have a header that was taken for data, or the reverse: set `header`. Otherwise: {cause}"
        text = f"'{first.name}' has {first.n:,} rows and '{other.name}' has {other.n:,}"
        message = f"{text}, and with no ids they can only be joined by position. {cause}"
        raise InputError("length_mismatch", message, view=other.name, file=other.file)
    return {keys: np.arange(keys.n) for keys in positional}


def _ids_for(keys: Keys, places: Ints, keyed: Sequence[Keys], warnings: list[str]) -> pa.Array:
    """For rows with no ids beside views that have them: row numbers if those are the ids, else theirs."""
    alike = [other for other in keyed if other.n == keys.n and not other.unordered]
    for other in keyed:
        is_index = keys.numbered_from is not None and spelling.names_an_index(other.id_column or "")
        numbers = _as_ids(places + (keys.numbered_from or 0) * is_index)
        if not pc.all(pc.is_in(other.ids, numbers)).as_py():
            continue
        if is_index or (
            pc.index(other.ids, "0").as_py() >= 0 and (other not in alike or numbers.equals(other.ids))
        ):
            return numbers
        alike = []
    if alike and all(other.ids.equals(alike[0].ids) for other in alike):  # type: ignore[union-attr]
        warnings.append(
            f"'{keys.name}' has no ids, so its rows were taken to be in the order of '{alike[0].name}'."
        )
        return alike[0].ids
    message = (
        f"'{keyed[0].name}' has {keyed[0].n:,} ids and '{keys.name}' has {keys.n:,} rows with none, so which "
        f"row is which sample is not known. Give '{keys.name}' an `id_column` or `ids`."
    )
    raise InputError("missing_id", message, view=keys.name, file=keys.file)


def _union(ids: dict[Keys, pa.Array]) -> tuple[pa.Array, dict[Keys, Ints]]:
    first = next(iter(ids.values()))
    unlike = {keys: own for keys, own in ids.items() if not own.equals(first)}
    if not unlike and len(first) > MANY_IDS and _are_distinct(first):
        return first, dict.fromkeys(ids, np.arange(len(first)))
    coded = pc.dictionary_encode(pa.concat_arrays([first, *unlike.values()]))
    codes, at = np.asarray(coded.indices), len(first)
    found = {}
    for keys, own in ids.items():
        if keys in unlike:
            found[keys], at = codes[at : at + len(own)], at + len(own)
        else:
            found[keys] = codes[: len(first)]
    return coded.dictionary, found


def _are_distinct(ids: pa.Array) -> bool:
    """A share at a time, by the last character: a hash table of them all would outweigh the data."""
    shares = np.asarray(pc.dictionary_encode(pc.utf8_slice_codeunits(ids, -1)).indices) % 8
    parts = (ids.filter(shares == share) for share in range(8))
    return all(pc.count_distinct(part).as_py() == len(part) for part in parts)


def _place(keys: Keys, row: int) -> tuple[str, int]:
    return keys.locate(row) if keys.locate else (keys.file, row + 1)


def _require_filled(keys: Keys) -> None:
    if (row := pc.index(keys.ids, "").as_py()) >= 0:
        file, line = _place(keys, row)
        error = fault(
            "missing_id", file, "the id is empty. If it is no id, set `id_column`.", line, keys.id_column
        )
        error.where["view"] = keys.name
        raise error


def _require_unique(keys: Keys, codes: Ints) -> None:
    if len(repeated := np.flatnonzero(np.bincount(codes)[codes] > 1)):
        first, second = map(int, np.flatnonzero(codes == codes[repeated[0]])[:2])
        (earlier, earlier_line), (file, line) = _place(keys, first), _place(keys, second)
        text = (
            f"the id {quoted(keys.ids[first])} is also in row {earlier_line}{f' of {earlier}' * (earlier != file)}. "  # type: ignore[index]
            "If an id has many rows, combine them with `pivot` or `aggregate`."
        )
        text += " If this is not the id, set `id_column` to another column, or to false." * bool(
            keys.id_column
        )
        error = fault("duplicate_id", file, text, line, keys.id_column)
        error.where["view"] = keys.name
        raise error


def _require_overlap(ids: dict[Keys, pa.Array], codes: dict[Keys, Ints], n: int) -> None:
    first, *apart = codes
    reached = np.zeros(n, bool)
    reached[codes[first]] = True
    while touching := [keys for keys in apart if reached[codes[keys]].any()]:
        for keys in touching:
            reached[codes[keys]] = True
            apart.remove(keys)
    if apart:
        other = apart[0]
        cause = (
            "Check `id_column`, and `transpose`. If they are more rows of one view, give the parts one name."
        )
        if pc.any(pc.is_in(_loosely(ids[other]), _loosely(ids[first]))).as_py():
            cause = "They differ only in case, leading zeros or a final .0: write them alike."
        message = (
            f"'{first.name}' and '{other.name}' have no id in common. Theirs start {listed(ids[first][:3])} and "
            f"{listed(ids[other][:3])}. {cause}"
        )
        raise InputError("no_shared_ids", message, view=other.name, file=other.file)


def _loosely(ids: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(pc.utf8_ltrim(pc.utf8_lower(ids), "0"), r"\.0+$", "")


def _require_one_spelling(union: pa.Array, codes: dict[Keys, Ints]) -> None:
    """007 in one view and 7 in another would be two samples with half the data each."""
    loose = pc.dictionary_encode(_loosely(union))
    if len(loose.dictionary) == len(union):
        return
    groups = np.asarray(loose.indices)
    # A view that has both spellings shows that such ids really are different.
    if any(np.bincount(groups[rows], minlength=1).max() > 1 for rows in codes.values()):
        return
    pair = np.flatnonzero(groups == np.argmax(np.bincount(groups) > 1))[:2]
    one, other = (next(keys for keys, rows in codes.items() if (rows == code).any()) for code in pair)
    message = (
        f"The id {quoted(union[int(pair[0])])} in '{one.name}' is written {quoted(union[int(pair[1])])} in "
        f"'{other.name}'. Write them alike: a spreadsheet may have dropped leading zeros."
    )
    raise InputError("id_spelling", message, view=other.name, file=other.file)
