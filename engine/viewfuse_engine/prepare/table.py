"""Turns a dense view, which may mix numbers and categories, into numbers."""

from dataclasses import dataclass, replace

import numpy as np

from viewfuse_engine.arrays import Floats, Ints, Matrix
from viewfuse_engine.datasets.view import View
from viewfuse_engine.prepare.numbers import Numbers, Scaling, estimating_cells, fit_numbers
from viewfuse_engine.stored import storable

# Rarer levels than the commonest this many are treated as missing.
MAX_LEVELS = 64
# Columns that correlate above this state one fact.
SAME_FACT = 0.995
# Repeated facts are a trait of tables that people write; wider views are measurements, and are not searched.
MAX_FACTS = 500
# A category whose levels nearly always agree is scaled as if this share of pairs differed.
LEAST_VARIETY = 0.25


@storable("category")
@dataclass(frozen=True, eq=False)
class Category:
    """Row `code` of `values` encodes a level; the last row is for a missing or unknown one."""

    column: int
    levels: list[str]
    row_of_code: Ints
    values: Floats

    def apply(self, data: Floats) -> Floats:
        codes = data[:, self.column]
        known = (codes >= 0) & (codes < len(self.row_of_code) - 1)
        return self.values.take(self.row_of_code[np.where(known, codes, -1).astype(np.intp)], axis=0)


@storable("as-given")
@dataclass(frozen=True, eq=False)
class AsGiven:
    """Numeric columns in their own values, with `fill` for missing cells."""

    columns: Ints
    fill: Floats

    def apply(self, data: Floats) -> Floats:
        values = np.clip(data.take(self.columns, axis=1), -LARGEST, LARGEST).astype(np.float32, copy=False)
        return np.where(np.isnan(values), self.fill, values)

    def names(self, names: list[str]) -> list[str]:
        return [names[j] for j in self.columns]


# Unscaled values must leave room for sums of their squares in single precision.
LARGEST = 1e15


@storable("table")
@dataclass(frozen=True, eq=False)
class Table:
    """The numbers, then a column for each level of a category; or one column of zeros if nothing varies."""

    numbers: Numbers | AsGiven
    categories: list[Category]

    def apply(self, data: Matrix) -> Floats:
        data = data if isinstance(data, np.ndarray) else data.toarray()
        values = self.numbers.apply(data)
        if self.categories:
            return np.hstack([values, *(category.apply(data) for category in self.categories)])
        return values if values.shape[1] else np.zeros((len(data), 1), np.float32)

    def names(self, names: list[str]) -> list[str]:
        levels = [f"{names[c.column]}={level}" for c in self.categories for level in c.levels]
        return [*self.numbers.names(names), *levels] or ["constant"]


def fit_table(view: View, sample: Floats, scaling: Scaling, non_negative: bool) -> tuple[Table, list[str]]:
    """The scaled table, and warnings."""
    levels = _levels(view)
    numeric = np.setdiff1d(np.arange(sample.shape[1]), list(levels))
    numbers = fit_numbers(sample, numeric, scaling, non_negative)
    used = set(numeric if numbers.columns is None else numbers.columns)
    if scaling == "own-units" and 1 < len(used) <= MAX_FACTS:
        repeats = (np.abs(np.corrcoef(numbers.apply(sample), rowvar=False)) > SAME_FACT).sum(axis=0)
        numbers = replace(numbers, factor=numbers.factor / np.sqrt(np.maximum(repeats, 1), dtype=np.float32))
    if estimated := not non_negative and len(used) > 1 and bool(np.isnan(sample).any()):
        numbers = estimating_cells(numbers, sample)
    categories = []
    stated: set[bytes] = set()
    for column, names in levels.items():
        codes = _common_codes(sample[:, column])
        used |= {column} if len(codes) > 1 else set()
        # A level that picks the very samples of an earlier column's level adds nothing: "not applicable".
        members = {code: np.packbits(sample[:, column] == code).tobytes() for code in codes}
        codes = [code for code in codes if members[code] not in stated]
        stated |= set(members.values())
        if len(codes) > 1:
            categories.append(_scaled(_one_hot(sample, column, names, codes), non_negative))
    constant = [name for column, name in enumerate(view.feature_names) if column not in used]
    return Table(numbers, categories), _constant_warning(view, constant) + _missing_warning(
        view, sample, estimated
    )


def fit_unscaled(view: View, sample: Floats) -> tuple[Table, list[str]]:
    levels = _levels(view)
    numeric = np.setdiff1d(np.arange(sample.shape[1]), list(levels))
    values = sample[:, numeric]
    fill = np.nansum(values, axis=0, dtype=np.float64) / np.maximum((~np.isnan(values)).sum(axis=0), 1)
    categories = [_one_hot(sample, j, names, _common_codes(sample[:, j])) for j, names in levels.items()]
    table = Table(AsGiven(numeric, fill.astype(np.float32)), [c for c in categories if c.levels])
    return table, _missing_warning(view, sample)


def _levels(view: View) -> dict[int, list[str]]:
    categories = view.columns.categories if view.columns else {}
    return {j: categories[name] for j, name in enumerate(view.feature_names) if name in categories}


def _common_codes(cells: Floats) -> list[int]:
    codes, counts = np.unique(cells[cells >= 0].astype(int), return_counts=True)
    return np.sort(codes[np.argsort(-counts, kind="stable")[:MAX_LEVELS]]).tolist()


def _one_hot(sample: Floats, column: int, names: list[str], codes: list[int]) -> Category:
    row_of_code = np.full(len(names) + 1, len(codes), np.int8)
    row_of_code[codes] = np.arange(len(codes))
    counts = np.array([np.count_nonzero(sample[:, column] == code) for code in codes])
    values = np.vstack([np.eye(len(codes)), counts / max(counts.sum(), 1)]).astype(np.float32)
    return Category(column, [names[code] for code in codes], row_of_code, values)


def _scaled(category: Category, non_negative: bool) -> Category:
    """A category then varies as much as one numeric column."""
    shares = category.values[-1]
    values = category.values if non_negative else category.values - shares
    return replace(category, values=values / np.float32(np.sqrt(max(1 - shares @ shares, LEAST_VARIETY))))


def _constant_warning(view: View, names: list[str]) -> list[str]:
    if not names:
        return []
    if len(names) == view.data.shape[1]:
        return [f"View '{view.name}' is constant, so it cannot tell samples apart."]
    listed = ", ".join(f"'{name}'" for name in names[:5]) + (
        f" and {len(names) - 5} more" if names[5:] else ""
    )
    return [f"View '{view.name}': constant or empty columns were left out: {listed}."]


def _missing_warning(view: View, sample: Floats, estimated: bool = False) -> list[str]:
    if not (share := np.isnan(sample).mean()):
        return []
    treatment = "are estimated from the rest of the table" if estimated else "count as their column's mean"
    return [f"View '{view.name}': {100 * share:.2g}% of cells are missing, and {treatment}."]
