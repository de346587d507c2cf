"""Graphs from edge lists."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from viewfuse_engine.arrays import Floats, Ints
from viewfuse_engine.datasets import graphs
from viewfuse_engine.datasets.options import ViewOptions
from viewfuse_engine.datasets.piece import Findings, Keys, Piece
from viewfuse_engine.datasets.source import Budget, Table, listed
from viewfuse_engine.datasets.tables import cells, dates, identity
from viewfuse_engine.datasets.tables.columns import Reading
from viewfuse_engine.datasets.tables.selection import Names

_SUFFIX = r"[\W_]?(node)?[\W_]?(id)?"
_ENDS = [
    (re.compile(f"(?i)(source|src|from){_SUFFIX}"), re.compile(f"(?i)(target|tgt|dst|dest|to){_SUFFIX}")),
    (re.compile(r"(?i)(id|node|vertex)[\W_]?[1a]"), re.compile(r"(?i)(id|node|vertex)[\W_]?[2b]")),
]
_WEIGHT = re.compile(r"(?i)w|weights?|value|count|strength|score|similarity")
_LAYER = re.compile(r"(?i)layer([\W_]?id)?|relation(ship)?|(edge[\W_]?)?type|view")
_TIME = re.compile(r"(?i)t|time(stamp)?|date|period|year|quarter|month|week|day|snapshot|wave")
_PERIOD_FORMATS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m", "year": "%Y"}


@dataclass(frozen=True)
class Roles:
    source: str
    target: str
    weight: str | None
    layer: str | None


def named_ends(table: Table) -> tuple[str, str] | None:
    for patterns in _ENDS if table.named and table.shape[1] <= 20 else ():
        source, target = ([name for name in table.columns if pattern.fullmatch(name)] for pattern in patterns)
        if source and target:
            return source[0], target[0]
    return None


def is_edge_list(table: Table, asked: ViewOptions) -> bool:
    """Without options: its columns are named as an edge's are, and its two ends have values in common."""
    if asked.kind is not None or asked.source_column is not None or asked.layer_column is not None:
        return asked.kind != "features"
    if (
        asked.pivot
        or asked.aggregate
        or asked.columns
        or asked.id_column
        or (ends := named_ends(table)) is None
    ):
        return False
    source, target = (cells.encoded(table.columns[name].slice(0, 100_000))[0] for name in ends)
    shared = source.filter(pc.is_in(source, target))[:20].to_pylist()
    if not any(text and not dates.is_date(text) for text in shared):
        return False
    rest = [name for name in table.columns if name not in ends and name not in identity.row_numbers(table)]
    if others := [
        name for name in rest if not any(role.fullmatch(name) for role in (_WEIGHT, _LAYER, _TIME))
    ]:
        text = (
            f"{ends[0]!r} and {ends[1]!r} look like the ends of edges, but it also has {listed(others, 3)}. "
            "Set `kind` to 'graph' if each row is a link, or to 'features' if each row is a sample."
        )
        raise table.fault("ambiguous_table", text)
    return True


def roles(reading: Reading, asked: ViewOptions, budget: Budget, findings: Findings) -> Roles:
    table = reading.table
    names = Names(table.columns, table.file)
    chosen = names.many(asked.columns, "columns") if asked.columns else names.names
    unused = {
        *names.many(asked.exclude, "exclude"),
        *(name for name in names.names[:1] if name.startswith("Unnamed")),
    }
    given = {
        role: names.one(ref, f"{role}_column")
        for role in ("source", "target", "weight", "layer")
        if (ref := getattr(asked, f"{role}_column")) is not None and ref is not False
    }
    free = [name for name in chosen if name not in unused and name not in given.values()]
    ends = [name for name in named_ends(table) or () if name in free] or free
    for role, name in zip([role for role in ("source", "target") if role not in given], ends, strict=False):
        given[role] = name
    if "target" not in given or "source" not in given:
        text = "a graph is a square matrix, or an edge list with a column for each end of the edge."
        raise table.fault("not_a_graph", text)
    free = [name for name in free if name not in given.values()]
    if asked.weight_column is None and (weight := _weight(reading, free)):
        given["weight"] = weight
    free = [name for name in free if name not in given.values()]
    if asked.layer_column is None and (layer := _layer(table, free, asked, budget)):
        given["layer"] = layer
    if not table.named and asked.weight_column is None and asked.layer_column is None and free:
        text = (
            f"it has {table.shape[0]} rows and {table.shape[1]} unnamed columns. A graph is a square matrix, or "
            "an edge list; for one with further columns, set `weight_column` or `layer_column`."
        )
        raise table.fault("not_a_graph", text)
    for name in names.names:
        if name not in given.values():
            reason = "it is neither an end of the edge, its `weight_column` nor its `layer_column`"
            findings.drop(table.file, name, reason, warn=name in free)
    return Roles(given["source"], given["target"], given.get("weight"), given.get("layer"))


def _weight(reading: Reading, free: list[str]) -> str | None:
    named = [name for name in free if _WEIGHT.fullmatch(name)]
    others = [name for name in free if not _LAYER.fullmatch(name) and not _TIME.fullmatch(name)]
    if named or len(others) != 1:
        return named[0] if named else None
    column = reading.column(others[0])
    # A third column of huge numbers holds times, as in many network collections.
    is_weight = column.type == "number" and (pc.min(column.values).as_py() or 0) < 1e8
    return others[0] if is_weight else None


def _layer(table: Table, free: list[str], asked: ViewOptions, budget: Budget) -> str | None:
    for name in free:
        if _LAYER.fullmatch(name):
            return name
    for name in filter(_TIME.fullmatch, free):
        if asked.period or len(cells.encoded(table.columns[name])[0]) <= min(60, budget.limits.max_views):
            return name
    return None


def pieces(name: str, reading: Reading, found: Roles, asked: ViewOptions, budget: Budget) -> list[Piece]:
    table = reading.table
    nodes, source, target = _nodes(table, found)
    keys = Keys(name, table.file, len(nodes), nodes, unordered=True)
    weights = _weights(reading, found.weight)
    note = f"edges from {found.source!r} to {found.target!r}" + (
        f", weighted by {found.weight!r}" * bool(found.weight)
    )

    def layer(title: str, rows: Any) -> Piece:
        links = sp.csr_array((weights[rows], (source[rows], target[rows])), shape=(keys.n, keys.n))
        links = graphs.undirected(links, asked.directed)
        present = None
        if asked.absent == "unknown":
            present = np.union1d(source[rows], target[rows])
            links = links[present][:, present]
        is_zero = asked.absent == "zero"
        return Piece(title, keys, links, "graph", None, present, is_zero, notes=[*table.notes, note])

    if found.layer is None:
        return [layer(name, slice(None))]
    titles, codes = _layers(reading, found.layer, asked, budget)
    order = sorted(range(len(titles)), key=lambda i: re.sub(r"\d+", lambda n: n[0].zfill(20), titles[i]))
    return [layer(f"{name}.{titles[i]}", codes == i) for i in order]


def _nodes(table: Table, found: Roles) -> tuple[pa.Array, Ints, Ints]:
    ends = []
    for name in (found.source, found.target):
        values, codes = cells.encoded(table.columns[name])
        if (blank := pc.index(values, "").as_py()) >= 0:
            raise table.fault("missing_id", "the edge lacks this end.", int(np.argmax(codes == blank)), name)
        ends.append((values, codes))
    merged = pc.dictionary_encode(pa.concat_arrays([values for values, _ in ends]))
    nodes, places = merged.dictionary, np.asarray(merged.indices)
    if pc.all(pc.match_substring_regex(nodes, r"^\d{1,18}$")).as_py():
        order = np.argsort(np.asarray(nodes.cast(pa.int64())), kind="stable")
        nodes, places = nodes.take(order), np.argsort(order).astype(np.int32)[places]
    elif not table.named and pc.any(pc.match_substring_regex(nodes, r"^-?\d+\.\d*[1-9]")).as_py():
        text = f"it is not square ({table.shape[0]} x {table.shape[1]}), and its fractions are no nodes of edges."
        raise table.fault("not_a_graph", text)
    return nodes.cast(pa.string()), places[ends[0][1]], places[len(ends[0][0]) :][ends[1][1]]


def _weights(reading: Reading, name: str | None) -> Floats:
    if name is None:
        return np.ones(reading.table.shape[0], np.float32)
    weights = reading.column(name, "number").floats()
    if len(bad := np.flatnonzero(~((weights >= 0) & (weights < 1e30)))):
        value = weights[bad[0]]
        code = "negative_weight" if value < 0 else "invalid_weight"
        text = (
            f"the weight is {'missing' if np.isnan(value) else f'{value:g}'}. It must be a number, 0 or more."
        )
        raise reading.table.fault(code, text, int(bad[0]), name)
    return weights.astype(np.float32)


def _layers(reading: Reading, name: str, asked: ViewOptions, budget: Budget) -> tuple[list[str], Ints]:
    table = reading.table
    column = table.columns[name]
    if asked.period:
        dated = reading.column(name)
        # Plain numbers are seconds since 1970.
        seconds = dated.floats() if dated.type == "number" else reading.column(name, "date").floats() * 86_400
        moments = pa.array(np.rint(seconds), from_pandas=True).cast(pa.int64()).cast(pa.timestamp("s"))
        days = pc.dictionary_encode(pc.floor_temporal(moments, unit="day"))
        column = pa.DictionaryArray.from_arrays(days.indices, _period_names(days.dictionary, asked.period))
    found = cells.distinct(column)
    if "" in found.values:
        raise table.fault(
            "missing_layer", "the edge has no layer.", found.first_row(found.values.index("")), name
        )
    if len(found.values) > budget.limits.max_views:
        text = (
            f"its {len(found.values):,} values ({listed(found.values, 3)}) would be more views than the limit of "
            f"{budget.limits.max_views}. Group dates with `period`, or set `layer_column` to false."
        )
        raise table.fault("too_many_views", text, column=name)
    return found.values, found.codes


def _period_names(days: pa.Array, period: str) -> pa.Array:
    if period == "quarter":
        return pa.array([f"{day.year}-Q{(day.month + 2) // 3}" for day in days.to_pylist()], pa.string())
    return pa.array([day.strftime(_PERIOD_FORMATS[period]) for day in days.to_pylist()], pa.string())
