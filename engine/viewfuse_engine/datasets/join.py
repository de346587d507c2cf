"""Joins the pieces of an upload into a dataset."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from viewfuse_engine.arrays import Ints, Matrix
from viewfuse_engine.datasets import samples as sampling
from viewfuse_engine.datasets import storage, unmapped
from viewfuse_engine.datasets.dataset import Dataset, Reference
from viewfuse_engine.datasets.piece import Findings, Keys, Piece
from viewfuse_engine.datasets.relations import Relations
from viewfuse_engine.datasets.samples import Samples
from viewfuse_engine.datasets.source import Budget, listed, quoted, unique_names
from viewfuse_engine.datasets.tables import cells, spelling
from viewfuse_engine.datasets.view import Columns, View
from viewfuse_engine.errors import InputError


def join(
    findings: Findings, population: str | None, replaying: bool, budget: Budget, apart: bool = False
) -> Dataset:
    """Lets go of each piece's data as it goes, since a view in another order is a copy.

    With `apart`, the views are unmapped.
    """
    pieces = findings.pieces
    _require_views(pieces, budget)
    chosen = _population(findings, population, replaying)
    aside = [part.keys for part in findings.labels] + [part.keys for part in findings.described]
    if apart:
        pieces[:] = [replace(piece, absent_is_zero=False) for piece in pieces]
        samples = unmapped.find([piece.keys for piece in pieces], aside, chosen, findings.warnings)
    else:
        samples = sampling.find([piece.keys for piece in pieces], aside, chosen, replaying, findings.warnings)
    n = len(samples.ids)
    if n == 0:
        raise InputError("empty_file", "There are no rows of data.")
    budget.check_shape(n, 0, "The views together")
    for keys in dict.fromkeys(piece.keys for piece in pieces):
        if outside := int((samples.of_rows[keys] < 0).sum()):
            findings.warnings.append(
                f"{outside:,} ids of '{keys.name}' are not in '{population}', and were left out."
            )
    views = []
    for i, piece in enumerate(pieces):
        views.append(view := _view(piece, samples, replaying))
        pieces[i] = replace(piece, data=view.data)
        if not replaying and 0 in view.data.shape:
            text = f"{piece.keys.file}: the view '{piece.name}' has no values for any sample."
            raise InputError("empty_view", text, view=piece.name, file=piece.keys.file)
    reference, described = _reference(findings, samples), _described(findings, samples)
    relations = Relations(id_prefixes={piece.name: unmapped.prefix(piece.keys) for piece in pieces if apart})
    return Dataset(
        samples.ids, views, reference, described, samples.positional, findings.blank_columns, relations
    )


def _require_views(pieces: list[Piece], budget: Budget) -> None:
    if not pieces:
        raise InputError("no_views", "Nothing in the upload can be a view.")
    budget.check_views(len(pieces), "The upload")
    names = [piece.name for piece in pieces]
    for name in names:
        if not 0 < len(name) <= 300 or names.count(name) > 1:
            text = f"A view needs a name of its own, of 1 to 300 characters, which {quoted(name)} is not."
            raise InputError("invalid_view_name", text, view=name[:300])


def _population(findings: Findings, name: str | None, replaying: bool) -> Keys | None:
    known = {keys.name: keys for keys in findings.keys} | {
        piece.name: piece.keys for piece in findings.pieces
    }
    if name is not None and name not in known and not replaying:
        text = f"`population` is {quoted(name)}, which is no view. They are: {listed(known, 20)}."
        raise InputError("unknown_view", text, parameter="population", view=name)
    return known.get(name or "")


def _view(piece: Piece, samples: Samples, replaying: bool) -> View:
    data, columns, n = piece.data, piece.columns, len(samples.ids)
    places = samples.of_rows[piece.keys]
    places = places if piece.present is None else places[piece.present]
    is_square = piece.kind == "graph" and data.shape[0] == data.shape[1]
    if is_square and replaying and piece.keys.ids is not None and (places < 0).any():
        # New samples keep their links to the nodes of the fit, which need not be samples here.
        nodes = piece.keys.ids if piece.present is None else piece.keys.ids.take(piece.present)
        columns, is_square = Columns(nodes.to_pylist()), False
    if len(places) and (places[0] < 0 or (np.diff(places) < 0).any()):
        order = np.argsort(places, kind="stable")[(places < 0).sum() :]
        data, places = data[order][:, order] if is_square else data[order], places[order]
    if piece.absent_is_zero and len(places) < n:
        data, places = _with_zeros(data, places, n, is_square, piece.zeros), np.arange(n)
    if not isinstance(data, np.ndarray):
        data.sort_indices()
        data = storage.compact(data)
    return View(piece.name, piece.kind, data, places.astype(np.int64, copy=False), columns)


def _with_zeros(data: Matrix, places: Ints, n: int, is_square: bool, zeros: list[float] | None) -> Matrix:
    if isinstance(data, np.ndarray):
        full = np.full((n, data.shape[1]), zeros or 0, data.dtype)
        full[places] = data
        return full
    lengths = np.zeros(n + 1, np.int64)
    lengths[places + 1] = np.diff(data.indptr)
    indices, width = (places[data.indices], n) if is_square else (data.indices, data.shape[1])
    return sp.csr_array((data.data, indices, np.cumsum(lengths)), shape=(n, width))


def _reference(findings: Findings, samples: Samples) -> Reference | None:
    """Several files may hold the labels. If they disagree, their rows are not the same samples."""
    if not findings.labels:
        return None
    found = cells.distinct(pa.concat_arrays([labels.values for labels in findings.labels]))
    is_whole = all(re.fullmatch(r"-?\d+(\.0+)?", text) or spelling.is_missing(text) for text in found.values)
    texts = [text.partition(".")[0] for text in found.values] if is_whole else found.values
    classes = sorted({t for t in texts if not spelling.is_missing(t)}, key=int if is_whole else str)
    number = {text: code for code, text in enumerate(classes)}
    given = np.array([number.get(text, -1) for text in texts], np.int32)[found.codes]
    codes, at = np.full(len(samples.ids), -1, np.int32), 0
    for labels in findings.labels:
        places, own = samples.of_rows[labels.keys], given[at : at + len(labels.values)]
        at += len(own)
        places, own = places[(places >= 0) & (own >= 0)], own[(places >= 0) & (own >= 0)]
        if len(odd := np.flatnonzero((codes[places] >= 0) & (codes[places] != own))):
            sample = int(places[odd[0]])
            text = (
                f"The sample {quoted(samples.ids[sample])} has the reference label {quoted(classes[own[odd[0]]])} in "
                f"{labels.keys.file} and {quoted(classes[codes[sample]])} elsewhere. Are the rows in one order?"
            )
            raise InputError("conflicting_labels", text, file=labels.keys.file)
        codes[places] = own
    used = np.unique(codes[codes >= 0])
    if len(used) == 0:
        findings.warnings.append("The reference labels are all empty, and were left out.")
        return None
    codes[codes >= 0] = np.searchsorted(used, codes[codes >= 0])
    return Reference(codes, [classes[code] for code in used])


def _described(findings: Findings, samples: Samples) -> View | None:
    if not findings.described:
        return None
    views = [_view(piece, samples, False) for piece in findings.described]
    own = [(view.columns, name) for view in views if view.columns for name in view.columns.names]
    names = unique_names(name for _, name in own)
    data = np.full(
        (len(samples.ids), len(names)), np.nan, np.result_type(*(view.data.dtype for view in views))
    )
    at = 0
    for view in views:
        data[view.rows, at : at + view.data.shape[1]] = view.data
        at += view.data.shape[1]
    pairs = list(zip(names, own, strict=True))
    categories = {new: columns.categories[old] for new, (columns, old) in pairs if old in columns.categories}
    dates = [new for new, (columns, old) in pairs if old in columns.dates]
    return View("described", "features", data, np.arange(len(data)), Columns(names, categories, dates))
