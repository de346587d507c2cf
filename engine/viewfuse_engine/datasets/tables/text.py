"""Counts the words of free text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from viewfuse_engine.arrays import Sparse
from viewfuse_engine.datasets import storage

MAX_TERMS = 100_000
_TYPICAL_WORDS = 10


def count_terms(texts: list[str], most: int) -> tuple[Sparse, list[str]]:
    """A row a text, and the terms in alphabetical order. Past `most` terms, the rarest are left out."""

    def split(rows: slice) -> tuple[pa.Array, pa.Array]:
        words = _words(pa.array(texts[rows], pa.large_string()))
        return pc.list_value_length(words), pc.dictionary_encode(words.flatten())

    parts = storage.in_blocks((len(texts), _TYPICAL_WORDS), split)
    coded = pa.chunked_array(
        [words for _, words in parts], pa.dictionary(pa.int32(), pa.large_string())
    ).combine_chunks()
    terms, starts = coded.dictionary, np.cumsum(np.concatenate([[0], *(lengths for lengths, _ in parts)]))
    codes = np.asarray(coded.indices)
    order = np.asarray(pc.sort_indices(terms), np.int64)
    order = order[np.asarray(pc.binary_length(terms))[order] > 0]
    if len(order) > most:
        uses = np.bincount(codes, minlength=len(terms))[order]
        order = order[np.sort(np.argsort(-uses, kind="stable")[:most])]
    places = np.full(len(terms), -1, np.int32)
    places[order] = np.arange(len(order))
    columns = places[codes]
    starts -= np.searchsorted(np.flatnonzero(columns < 0), starts)
    columns = columns[columns >= 0]
    counts = sp.csr_array(
        (np.ones(len(columns), np.float32), columns, starts), shape=(len(texts), len(order))
    )
    counts.sum_duplicates()
    return counts, terms.take(order).to_pylist()


def _words(texts: pa.Array) -> pa.Array:
    """Runs of letters and digits, in lower case. Chinese and Japanese have no spaces: a character is a term."""
    if pc.all(pc.string_is_ascii(texts)).as_py():
        spaced = pc.replace_substring_regex(pc.ascii_lower(texts), r"[^a-z0-9 ]+", " ")
    else:
        spaced = pc.utf8_lower(pc.utf8_normalize(texts, "NFKC"))
        spaced = pc.replace_substring_regex(spaced, r"[^\pL\pN\pM ]+", " ")
        spaced = pc.replace_substring_regex(spaced, r"[\p{Han}\p{Hiragana}\p{Katakana}]", r" \0 ")
    return pc.ascii_split_whitespace(spaced)
