"""What cells and column names commonly mean."""

import re
import unicodedata

_MISSING = frozenset(["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "\\N", "<NA>", "NaT", "#N/A"])
_ERRORS = ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#NV"]
# Among numbers and dates, more spellings are safe to take as missing than among categories.
MISSING_NUMBER = _MISSING | {
    "-",
    "--",
    "\u2013",
    "\u2014",
    ".",
    "?",
    "na",
    "n.a.",
    "None",
    "none",
    "Null",
    *_ERRORS,
}

_ID = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|(customer|user|sample|patient|client|account)id)|.*[a-z](ID|Id)"
)
_ID_FIRST = re.compile(r"(?i)id[\W_].+|barcode|sample([\W_]?name)?")
_KEY = re.compile(
    r"(?i:(.*[\W_])?(no|nr|num|number|code|key|#)\.?|customer|user|patient|subject|account|node)"
)
_FEATURES = re.compile(
    r"(?i)#?(gene|protein|probe|feature|otu|asv|taxon|metabolite|transcript|mirna|peptide|cpg|hugo|ensembl)s?"
    r"([\W_]?(id|name|symbol))?|id_ref"
)
_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|index|level_0|\.\.\.1|X|rownames?|row\.names|_c0")


def clean(text: str) -> str:
    """One spelling for text that looks the same: composed accents, plain spaces, none at the ends."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\ufeff", "")
    return text.strip(" \t\r\n\0")


def folded(name: str) -> str:
    """Equal for names that differ only in case, spaces or underscores."""
    return re.sub(r"[\s_]+", " ", clean(name).casefold())


def is_missing(text: str) -> bool:
    return text in _MISSING


def is_missing_number(text: str) -> bool:
    return text in MISSING_NUMBER


def names_an_id(name: str) -> bool:
    return bool(_ID.fullmatch(name) or _ID_FIRST.fullmatch(name))


def may_name_an_id(name: str) -> bool:
    """Such as `account_no`, which is an id only if its values say so too."""
    return bool(_KEY.fullmatch(name))


def names_an_index(name: str) -> bool:
    """What pandas, R and Spark call saved row names."""
    return bool(_INDEX.fullmatch(name))


def names_features(name: str | None) -> bool:
    """What heads the first column of a table that has a column a sample."""
    return name is not None and bool(_FEATURES.fullmatch(name))
