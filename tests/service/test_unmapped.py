"""Views that share no samples, link tables and a main graph, through the API."""

import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import adjusted_rand_score

from tests.stack import WAIT, body, npy

ENGLISH, GERMAN = np.arange(60) % 3, np.arange(90) // 30
# Every fourth English text is tied to a German one of its topic.
PAIRS = [(i, 30 * ENGLISH[i] + i // 2) for i in range(0, 60, 4)]
LINKS = [{"views": ["english", "german"], "table": "pairs"}]


def features(truth, seed):
    rng = np.random.default_rng(seed)
    return 3 * rng.standard_normal((3, 6))[truth] + 0.3 * rng.standard_normal((len(truth), 6))


def csv(rows):
    return "rows.csv", "\n".join(",".join(map(str, row)) for row in rows).encode()


def texts(truth, seed):
    rows = [[f"{i:03}", *row.round(3), truth[i]] for i, row in enumerate(features(truth, seed))]
    return csv([["id", *"abcdef", "topic"], *rows])


def edges(truth, ids):
    return csv([["source", "target"], *((i, j) for i in ids for j in ids if i < j and truth[i] == truth[j])])


def send(api, files, **options):
    return api.post("/v1/datasets", files=files, data={"options": json.dumps(options)}, headers=WAIT)


def with_pairs(api, pairs, **options):
    files = {
        "english": npy("e", features(ENGLISH, 0)),
        "german": npy("g", features(GERMAN, 1)),
        "pairs": pairs,
    }
    return send(api, files, **{"links": LINKS} | options)


@pytest.fixture(scope="module")
def corpus(api):
    pairs = csv([["en", "de"], *((f"{i:03}", f"{j:03}") for i, j in PAIRS)])
    views = {"english": texts(ENGLISH, 0), "german": texts(GERMAN, 1), "pairs": pairs}
    return api.upload(views, links=LINKS, reference_column="topic")


@pytest.fixture(scope="module")
def job(api, corpus):
    return api.run(corpus, method="cmvnmf", n_clusters=3)


def test_the_same_id_in_two_unmapped_views_is_two_samples(api, corpus):
    dataset = api.read(f"datasets/{corpus}")
    assert (dataset["n_samples"], dataset["n_links"], dataset["unmapped"]) == (150, len(PAIRS), True)
    assert [view["name"] for view in dataset["views"]] == ["english", "german"]
    assert dataset["warnings"] == []


@pytest.mark.parametrize("method", ["cmvnmf", "cgc"])
def test_labels_by_view_have_one_numbering(api, corpus, method):
    job = api.run(corpus, method=method, n_clusters=3)
    english, german = (api.read(f"jobs/{job}/labels", view=name) for name in ("english", "german"))
    assert german["ids"] == [f"{i:03}" for i in range(90)]
    assert adjusted_rand_score([*ENGLISH, *GERMAN], english["labels"] + german["labels"]) == 1
    everyone = api.read(f"jobs/{job}/labels")
    assert everyone["ids"][59:61] == ["english:059", "german:000"]
    assert everyone["labels"] == english["labels"] + german["labels"]
    assert api.read(f"jobs/{job}/result")["metrics"]["ari"] == 1


def test_labels_of_a_view_that_has_none(api, job):
    assert body(api.get(f"/v1/jobs/{job}/labels?view=french"), 422)["code"] == "unknown_view"
    ordinary = api.run(api.upload({"a": features(ENGLISH, 0)}), method="multinmf", n_clusters=3)
    assert body(api.get(f"/v1/jobs/{ordinary}/labels?view=a"), 422)["code"] == "no_view_labels"


def test_what_cannot_work_on_unmapped_views_is_refused(api, corpus, job):
    refusal = body(api.post("/v1/jobs", json={"dataset_id": corpus, "n_clusters": 3}), 422)
    assert "unmapped" in refusal["detail"] and "cmvnmf" in refusal["detail"]
    unnumbered = api.post("/v1/jobs", json={"dataset_id": corpus, "method": "cgc"})
    assert body(unnumbered, 422)["code"] == "invalid_n_clusters"
    for insight in ("stability", "comparison"):
        assert body(api.get(f"/v1/jobs/{job}/{insight}", headers=WAIT), 422)["code"] == "cannot_refit"
    predicted = api.post(f"/v1/jobs/{job}/predict", json={"views": {"english": [[0] * 6]}})
    assert body(predicted, 422)["code"] == "cannot_predict"


def test_clusters_are_profiled_in_each_view(api, job):
    for cluster in body(api.get(f"/v1/jobs/{job}/clusters", headers=WAIT))["clusters"]:
        profiles = cluster["views"]
        assert (cluster["size"], profiles["english"]["n_present"], profiles["german"]["n_present"]) == (
            50,
            20,
            30,
        )
        assert min(profile["support"] for profile in profiles.values()) > 0.9


def test_a_sweep_picks_the_planted_number_and_refuses_other_methods(api, corpus):
    request = {"dataset_id": corpus, "methods": ["cmvnmf", "cgc", "multinmf"], "n_clusters": [2, 3, 6]}
    sweep = body(api.post("/v1/sweeps", json=request, headers=WAIT), 201)
    rows = api.read(f"sweeps/{sweep['id']}/table", by="candidate")["items"]
    assert rows[0]["n_clusters"] == 3
    assert {row["status"] for row in rows if row["method"] == "multinmf"} == {"refused"}
    assert adjusted_rand_score([*ENGLISH, *GERMAN], api.read(f"sweeps/{sweep['id']}/labels")["labels"]) == 1


def parquet(**columns):
    pq.write_table(pa.table(columns), buffer := io.BytesIO())
    return "pairs.parquet", buffer.getvalue()


@pytest.mark.parametrize(
    "pairs",
    [
        csv(PAIRS),
        csv([["source", "target", "weight"], *((i, j, 0.5) for i, j in PAIRS)]),
        csv([["german", "english"], *((j, i) for i, j in PAIRS)]),
        csv([["", "a", "b"], *((row, i, j) for row, (i, j) in enumerate(PAIRS))]),
        ("pairs.csv", "\ufeffa;b;w\r\n".encode() + "".join(f"{i};{j};1,5\r\n" for i, j in PAIRS).encode()),
        csv([["note", "weight", "german", "english"], *(("x", 2, j, i) for i, j in PAIRS)]),
        csv([*((i, j, "") for i, j in PAIRS[:5]), ["", "", ""], *((i, j, "") for i, j in PAIRS[5:])]),
        npy("pairs", np.array(PAIRS)),
        parquet(a=[i for i, _ in PAIRS], b=[j for _, j in PAIRS]),
    ],
    ids=["bare", "weighted", "swapped", "row numbers", "european", "by name", "blanks", "npy", "parquet"],
)
def test_link_tables_as_people_save_them(api, pairs):
    dataset = body(with_pairs(api, pairs), 201)
    assert (dataset["n_samples"], dataset["n_links"]) == (150, len(PAIRS))
    labels = api.read(f"jobs/{api.run(dataset['id'], method='cmvnmf', n_clusters=3)}/labels")["labels"]
    assert adjusted_rand_score([*ENGLISH, *GERMAN], labels) == 1


@pytest.mark.parametrize(
    ("rows", "options", "code", "words"),
    [
        (
            [["a", "b"], [1, 2], [3, 90]],
            {},
            "unknown_id",
            "row 3, column 'b': '90' is no id in the view 'german'",
        ),
        ([[600, 900], [1, 2]], {}, "unknown_id", "row 1"),
        ([[1, 2, 1], [1, 2, -1]], {}, "conflicting_links", "'english:1' and 'german:2'"),
        ([[1, 2, 1], [3, 4, ""]], {}, "invalid_weight", "row 2"),
        ([[1, 2, 3, 4]], {}, "invalid_links", "1 x 4"),
        ([[0, 1], [5, 6]], {}, "ambiguous_header", "`header`"),
        (PAIRS, {"links": [{"views": ["english", "french"], "table": "pairs"}]}, "unknown_view", "'french'"),
        (PAIRS, {"links": [LINKS[0] | {"table": "other"}]}, "unknown_file", "'other'"),
        (PAIRS, {"reference": ENGLISH.tolist()}, "invalid_options", "reference_column"),
        (PAIRS, {"main_graph": [["english", "french"]]}, "unknown_id", "'french' is no view"),
    ],
)
def test_bad_links_are_refused_by_name(api, rows, options, code, words):
    refusal = body(with_pairs(api, csv(rows), **options), 422)
    assert refusal["code"] == code and words in refusal["detail"], refusal


def test_links_in_json_and_between_joined_views(api):
    views = {"a": features(ENGLISH, 0).tolist(), "b": features(ENGLISH, 1).tolist()}
    request = {"views": views, "links": [{"views": ["a", "b"], "table": [[0, 3], ["1", 2, -1]]}]}
    assert body(api.post("/v1/datasets", json=request), 201)["n_samples"] == 120
    joined = body(api.post("/v1/datasets", json=request | {"unmapped": False}), 201)
    assert (joined["n_samples"], joined["n_links"]) == (60, 2)
    job = api.run(joined["id"], method="multinmf", n_clusters=3)
    assert api.read(f"jobs/{job}/result")["warnings"] == ["multinmf makes no use of the dataset's `links`."]


def test_a_main_graph_gives_each_group_of_views_its_own_partition(api):
    truths = {"work": np.arange(48) % 3, "home": np.arange(48) // 16}
    nodes = {"1": range(42), "2": range(6, 48)}
    files = {kind + part: edges(truth, ids) for kind, truth in truths.items() for part, ids in nodes.items()}
    files["main"] = csv(
        [["a", "b", "weight"], ["work1", "work2", 1], ["home1", "home2", 1], ["work1", "home1", 0.1]]
    )
    job = api.run(
        api.upload(files, main_graph="main"), method="nonclus", n_clusters=3, params={"main_view": "home1"}
    )
    numbers = {}
    for name in ("work1", "work2", "home1", "home2", None):
        reply = api.read(f"jobs/{job}/labels", **{"view": name} if name else {})
        truth = truths[(name or "home")[:4]][np.array(reply["ids"], int)]
        assert adjusted_rand_score(truth, reply["labels"]) == 1
        numbers[name] = dict(zip(truth, reply["labels"], strict=True))
    assert numbers["work1"] == numbers["work2"] and numbers["home1"] == numbers["home2"] == numbers[None]
    assert set(numbers["work1"].values()) == {3, 4, 5}
