"""The columns of a view that set each cluster apart, in their own names and units."""

from collections.abc import Callable, Iterator

import numpy as np
import scipy.sparse as sp
from scipy.special import ndtri

from viewfuse_engine import solvers
from viewfuse_engine.analysis.partitions import membership
from viewfuse_engine.analysis.ranks import BLOCK_CELLS, Ranked, ranked
from viewfuse_engine.analysis.reports import (
    AnyTrait,
    CategoryTrait,
    DateTrait,
    NumberTrait,
    TermTrait,
    as_date,
)
from viewfuse_engine.arrays import Floats, Ints, Matrix
from viewfuse_engine.datasets.view import View
from viewfuse_engine.monitor import Monitor

MAX_TRAITS = 10
MAX_DESCRIBED = 100
SHOWN_LEVELS = 10
# How often a view of pure noise would show a trait for a cluster that was drawn at random.
FALSE_ALARMS = 0.05


def traits(
    view: View, labels: Ints, k: int, samples: Ints, monitor: Monitor, every_column: bool = False
) -> list[list[AnyTrait]]:
    """By cluster. Columns are chosen, and medians taken, on `samples`; means and shares are exact."""
    examined = view.take(samples)
    examined_labels = labels[samples][examined.rows]
    table = ranked(examined)
    chosen = []
    for effects, chance in _effects(table, examined_labels, k):
        monitor.tick()
        picks = _strongest(table, effects, None if every_column else chance)
        chosen.append([(int(table.columns[j]), int(table.levels[j]), float(effects[j])) for j in picks])
    columns = sorted({column for picks in chosen for column, _, _ in picks})
    describer = _Describer(view, labels[view.rows], k, columns, examined, examined_labels)
    return [[describer.trait(cluster, *pick) for pick in picks] for cluster, picks in enumerate(chosen)]


def _effects(table: Ranked, labels: Ints, k: int) -> Iterator[tuple[Floats, Floats]]:
    """For each cluster: every column's effect, NaN if unknown, and how large one can be by chance."""
    groups, values = membership(labels, k).T.tocsr().astype(np.float32), table.values
    if sp.issparse(values):
        counts = groups.sum(axis=1)[:, None]
    else:
        counts, values = groups @ ~np.isnan(values), np.nan_to_num(values)
    sums = groups @ values
    n, total = counts.sum(axis=0), sums.sum(axis=0, dtype=np.float64)
    bound = -ndtri(FALSE_ALARMS / 2 / max(len(table.columns), 1))
    with np.errstate(invalid="ignore", divide="ignore"):
        variance = ((values * values).sum(axis=0, dtype=np.float64) - total**2 / n) / (n - 1)
    for cluster in range(k):
        own, inside, outside = solvers.rows.dense(sums[[cluster]])[0], counts[cluster], n - counts[cluster]
        with np.errstate(invalid="ignore", divide="ignore"):
            effects = np.where(inside * outside > 0, own / inside - (total - own) / outside, np.nan)
            chance = bound * np.sqrt(np.maximum(variance, 1e-6) * (1 / inside + 1 / outside))
        yield np.clip(effects, -1, 1), chance


def _strongest(table: Ranked, effects: Floats, chance: Floats | None) -> Ints:
    """A category stands once, by its most over-represented level."""
    strength = np.where(table.levels >= 0, effects, np.abs(effects))
    picks = np.flatnonzero(np.isfinite(effects) if chance is None else strength > chance)
    picks = picks[np.argsort(-strength[picks].round(5), kind="stable")]
    firsts = np.sort(np.unique(table.columns[picks], return_index=True)[1])
    return picks[firsts][: MAX_DESCRIBED if chance is None else MAX_TRAITS]


class _Describer:
    def __init__(
        self, view: View, labels: Ints, k: int, columns: list[int], examined: View, examined_labels: Ints
    ) -> None:
        self._view, self._labels, self._k, self._names = view, labels, k, view.feature_names
        self._examined, self._examined_labels = examined, examined_labels
        self._places = {column: place for place, column in enumerate(columns)}
        self._sizes = np.bincount(labels[labels >= 0], minlength=k)
        self._sums, self._filled = _totals(view.data, columns, labels, k)
        self._level_counts: dict[int, sp.csr_array] = {}

    def trait(self, cluster: int, column: int, level: int, effect: float) -> AnyTrait:
        name, place, meaning = self._names[column], self._places[column], self._view.columns
        if meaning and level >= 0:
            return self._category(cluster, column, level, meaning.categories[name])
        sums, filled = (solvers.rows.dense(table[:, [place]])[:, 0] for table in (self._sums, self._filled))
        if self._view.sparse:
            share, others_share = _split(filled, self._sizes, cluster)
            mean, others = _split(sums, self._sizes, cluster)
            return TermTrait(
                name=name,
                effect=effect,
                share=share,
                others_share=others_share,
                mean=mean,
                others_mean=others,
            )
        cells, inside = self._examined.data[:, column].astype(float), self._examined_labels == cluster
        medians = [np.median(cells[side & ~np.isnan(cells)]) for side in (inside, ~inside)]
        values = [*_split(sums, filled, cluster), *medians]
        dated = meaning is not None and name in meaning.dates
        show: Callable[[float], str | float] = as_date if dated else self._rounded
        fields = dict(zip(("mean", "others_mean", "median", "others_median"), map(show, values), strict=True))
        return (DateTrait if dated else NumberTrait).model_validate({"name": name, "effect": effect} | fields)

    def _rounded(self, value: float) -> float:
        """Without the digits that single precision adds: 19.99, not 19.9899997."""
        return float(str(self._view.data.dtype.type(value)))

    def _category(self, cluster: int, column: int, level: int, levels: list[str]) -> CategoryTrait:
        if column not in self._level_counts:
            codes = np.nan_to_num(self._view.data[:, column], nan=-1).astype(np.int32)
            counts = membership(self._labels, self._k).T @ membership(codes, len(levels))
            self._level_counts[column] = counts.tocsr()
        counts = self._level_counts[column]
        share, others = _split(counts[:, [level]].toarray()[:, 0], counts.sum(axis=1), cluster)
        own = counts[[cluster]].toarray()[0]
        commonest = np.argsort(-own, kind="stable")[: min(SHOWN_LEVELS, np.count_nonzero(own))]
        return CategoryTrait(
            name=self._names[column],
            effect=share - others,
            level=levels[level],
            share=share,
            others_share=others,
            levels={levels[code]: own[code] / own.sum() for code in commonest},
        )


def _totals(data: Matrix, columns: list[int], labels: Ints, k: int) -> tuple[Matrix, Matrix]:
    """Clusters x columns: the sum of the cells, and how many are present or, if sparse, not zero."""
    members = membership(labels, k)
    if sp.issparse(data):
        cells = data[:, columns]
        return (members.T @ cells).tocsc(), (members.T @ (cells != 0)).tocsc()
    sums, filled = np.zeros((2, k, len(columns)))
    for block in solvers.threads.slices(len(labels), BLOCK_CELLS // max(len(columns), 1) + 1):
        cells, groups = data[block].take(columns, axis=1), members[block].T
        filled += groups.sum(axis=1)[:, None]
        if (missing := np.isnan(cells)).any():
            filled -= groups @ missing
            cells[missing] = 0
        sums += groups @ cells
    return sums, filled


def _split(sums: Floats, counts: Floats | Ints, cluster: int) -> tuple[float, float]:
    """The mean in the cluster, and in all the others."""
    others = np.arange(len(sums)) != cluster
    return float(sums[cluster] / counts[cluster]), float(sums[others].sum() / counts[others].sum())
