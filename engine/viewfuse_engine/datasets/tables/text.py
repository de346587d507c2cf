"""Counts the words of free text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from viewfuse_engine.arrays import Sparse

MAX_TERMS = 100_000
_BATCH = 50_000


def count_terms(texts: list[str], most: int) -> tuple[Sparse, list[str]]:
    """A row a text, and the terms in alphabetical order. Past `most` terms, the rarest are left out."""
    lengths, words = [np.zeros(1, np.int32)], []
    for start in range(0, len(texts), _BATCH):
        split = _words(pa.array(texts[start : start + _BATCH], pa.large_string()))
        lengths.append(np.asarray(pc.list_value_length(split)))
        words.append(pc.dictionary_encode(split.flatten()))
    coded = pa.chunked_array(words, pa.dictionary(pa.int32(), pa.large_string())).combine_chunks()
    terms, starts = coded.dictionary, np.cumsum(np.concatenate(lengths))
    codes = np.asarray(coded.indices)
    order = np.asarray(pc.sort_indices(terms), np.int64)
    order = order[np.asarray(pc.binary_length(terms))[order] > 0]
    if len(order) > most:
        uses = np.bincount(codes, minlength=len(terms))[order]
        order = order[np.sort(np.argsort(-uses, kind="stable")[:most])]
    counts = sp.csr_array((np.ones(len(codes), np.float32), codes, starts), shape=(len(texts), len(terms)))
    counts = counts[:, order]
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
