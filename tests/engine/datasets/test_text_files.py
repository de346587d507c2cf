"""Delimited text as people and programs save it."""

import numpy as np
import pytest

from tests.engine.datasets import files as f
from viewfuse_engine.datasets.readers import delimited

CLEAN = "id,spend,city\n007,1234.5,Zürich\n008,-2.25,Besançon\n009,,Zürich\n010,7,Málaga\n"
EXPECTED = {
    "007": {"spend": 1234.5, "city": "Zürich"},
    "008": {"spend": -2.25, "city": "Besançon"},
    "009": {"city": "Zürich"},
    "010": {"spend": 7, "city": "Málaga"},
}
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308", 1),
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1234", "1.234"),
    "thousands spaces": SEMICOLONS.replace("1234", "1\xa0234"),
    "money": CLEAN.replace("1234.5", '"$1,234.50"').replace("-2.25", "($2.25)"),
    "title": "Customers in March\n\n" + CLEAN,
    "padded title": "Customers;;\nExported;2024-03-01;\n;;\n" + SEMICOLONS,
    "comments": "# Exported: today\n# By: us\n" + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("008", "\n,,\n  \n008") + ",,\n\n",
    "totals": CLEAN + "Total,1239.25,\n",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "rows end in a comma": CLEAN.replace("\n", ",\n").replace("city,", "city"),
    "spaces and quotes": CLEAN.replace(",", ", ").replace("Zürich", '"Zürich"'),
    "pipes": CLEAN.replace(",", "|"),
    "pandas row numbers": f.csv(
        [["" if i < 0 else i, line] for i, line in enumerate(CLEAN.splitlines(), -1)]
    ),
    "R row numbers": f.csv([[f'"{i or ""}"', line] for i, line in enumerate(CLEAN.splitlines())]),
    **{
        f"missing as {text}": CLEAN.replace(",,", f",{text},")
        for text in ("NA", "n/a", "#DIV/0!", " ", "NULL")
    },
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_every_way_of_saving_gives_the_same_table(content):
    assert f.records(f.upload({"t.csv": content})) == EXPECTED


@pytest.mark.parametrize(
    ("encoding", "cities"),
    [
        ("cp1251", ["Москва", "Самара", "Казань", "Пермь"]),
        ("cp1252", ["São Paulo", "Köln", "Orléans", "Århus"]),
        ("cp932", ["東京", "さいたま", "大阪", "つくば"]),
    ],
)
def test_windows_encodings(encoding, cities):
    text = f.csv([["id", "city"], *((f"c{i}", cities[i % 4]) for i in range(24))])
    assert f.upload({"t.csv": text.encode(encoding)}).dataset.views[0].columns.categories == {
        "city": sorted(cities)
    }


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1,2\n3,4\n", ["0", "1"], [[1, 2], [3, 4]]),
        ("0,1\n3,4\n5,6\n7,8\n", ["0", "1"], [[0, 1], [3, 4], [5, 6], [7, 8]]),
        ("0,1\n.5,1\n1.5,2\n2.5,3\n", ["0", "1"], [[0.5, 1], [1.5, 2], [2.5, 3]]),
        ("0,1,2,3,0\n5,6,7,8,1\n", ["0", "1", "2", "3", "0.1"], [[5, 6, 7, 8, 1]]),
        (",0,1\n0,5,6\n1,7,8\n", ["0", "1"], [[5, 6], [7, 8]]),
        ("country,2019,2020\nfr1,5,6\nde1,7,8\n", ["2019", "2020"], [[5, 6], [7, 8]]),
        ("# a,b\n1,2\n3,4\n", ["a", "b"], [[1, 2], [3, 4]]),
        ("1,5;2,5\n3,5;4,5\n", ["0", "1"], [[1.5, 2.5], [3.5, 4.5]]),
        ('"a" "b"\n"s1" 1 2\n"s2" 3 4\n', ["a", "b"], [[1, 2], [3, 4]]),
        ('"a","b"\n"1",5,6\n"2",7,8\n', ["a", "b"], [[5, 6], [7, 8]]),
        ("s1,1,2\ns2,3,4\ns3,5,6\n", ["0", "1"], [[1, 2], [3, 4], [5, 6]]),
        ("a,b\n5%,1e3\n50 %,2E-1\n", ["a", "b"], [[0.05, 1000], [0.5, 0.2]]),
        ("a;b\n1.234;0,5\n2.000;1,5\n", ["a", "b"], [[1234, 0.5], [2000, 1.5]]),
        ("a;b\n1.234;0.5\n2.000;1.5\n", ["a", "b"], [[1.234, 0.5], [2, 1.5]]),
        ("1,,\n2,3,4\n5,6,7\n", ["0", "1", "2"], [[1, np.nan, np.nan], [2, 3, 4], [5, 6, 7]]),
    ],
)
def test_headers_and_numbers(text, names, rows):
    (view,) = f.upload({"t.csv": text}).dataset.views
    assert view.feature_names == names
    np.testing.assert_array_equal(view.data, np.float32(rows))


@pytest.mark.parametrize(
    ("text", "code", "remedy", "value"),
    [
        ("a;b\n1.234;5\n2.500;6\n", "ambiguous_number", {"decimal": ","}, 1234),
        ("a\tb\n1,234\t5\n2,500\t6\n", "ambiguous_number", {"decimal": "."}, 1234),
        ("a,b\n01/02/1970,5\n03/04/1970,6\n", "ambiguous_date", {"day_first": True}, 31),
        ("a\n1,5\n2,5\n", "malformed_row", {"delimiter": ";"}, 1.5),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_option_that_settles_it(text, code, remedy, value):
    with f.refused(code, *remedy, file="t.csv"):
        f.upload({"t.csv": text})
    assert f.upload({"t.csv": text}, views={"t": remedy}).dataset.views[0].data[0, 0] == value


@pytest.mark.parametrize(
    "day",
    [
        "1970-02-13",
        "1970/2/13",
        "13.02.1970",
        "13/02/70",
        "2/13/1970 12:00 AM",
        "13 Feb 1970",
        "February 13, 1970",
        "1970-02-13T01:00:00+01:00",
    ],
)
def test_dates(day):
    (view,) = f.upload({"t.csv": f'id,day\na,"{day}"\nb,NA\nc,1970-01-02 12:00:00\n'}).dataset.views
    assert (view.columns.dates, view.data.tolist(), view.rows.tolist()) == (["day"], [[43], [1.5]], [0, 2])


ROWS = "".join(f"{i}.5,{i % 7}\n" for i in range(150))


@pytest.mark.parametrize(
    ("text", "code", "where"),
    [
        (f"a,b\n{ROWS}\n\n12.", "malformed_row", {"row": 154}),
        (f"a,b\n{ROWS}1,2,3\n{ROWS}", "malformed_row", {"row": 152}),
        (f"a,b\n1,2\n3\n{ROWS}", "malformed_row", {"row": 3}),
        (f'a,b\n{ROWS}1,"open\n{ROWS}', "malformed_row", {"row": 152}),
        (f"Title\n\na,b\n\n{ROWS}about 3,1\n", "not_a_number", {"row": 155, "column": "a", "view": "t"}),
        (f"a,b\nkg,m\n{ROWS}", "not_a_number", {"row": 2, "column": "a"}),
        (f"a,b\n{ROWS}1,-inf\n", "infinite_value", {"row": 152, "column": "b"}),
        ("a,b\n", "empty_file", {}),
        ("\n \n", "empty_file", {}),
    ],
)
@pytest.mark.parametrize("typed_from", [0, delimited.TYPED_PARSE_BYTES])
def test_faults_are_named_by_row_and_column(text, code, where, typed_from, monkeypatch):
    monkeypatch.setattr(delimited, "TYPED_PARSE_BYTES", typed_from)
    with f.refused(code, file="t.csv", **where):
        f.upload({"t.csv": text})


def test_a_large_file_is_read_as_a_small_one_is(monkeypatch):
    rows = [[100 + i, i / 8, 1_700_000_000 + i, i % 5, "ab"[i % 2], "1970-01-03"] for i in range(300)]
    rows[290] = [None] * 6
    rows[250][0], rows[260][1], rows[270][3] = "007", "NA", None
    for late in (3, " - "):
        rows[280][3] = late
        text = f.csv([["customer_no", "x", "seconds", "count", "plan", "day"], *rows])
        small = f.records(f.upload({"t.csv": text}))
        with monkeypatch.context() as patch:
            patch.setattr(delimited, "TYPED_PARSE_BYTES", 0)
            assert f.records(f.upload({"t.csv": text})) == small
        assert small["007"] == {"x": 31.25, "seconds": 1_700_000_250, "count": 0, "plan": "a", "day": 2}


def test_quoted_cells_keep_their_separators_and_line_breaks():
    text = 'id,kind\n1,"a, ""b""\nc"\n2,"d;e"\n3,"d;e"\n4,5" disk\n5,"d;e"\n6,"d;e"\n'
    levels = f.upload({"t.csv": text}).dataset.views[0].columns.categories["kind"]
    assert levels == ['5" disk', 'a, "b"\nc', "d;e"]


def test_a_guessed_encoding_is_reported_and_can_be_set():
    content = "id,x\nŁódź,1\nGdańsk,2\n".encode("cp1250")
    assert "set `encoding`" in f.upload({"t.csv": content}).summary.warnings[0]
    assert list(f.records(f.upload({"t.csv": content}, views={"t": {"encoding": "cp1250"}}))) == [
        "Łódź",
        "Gdańsk",
    ]
