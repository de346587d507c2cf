"""Files through the real upload routes."""

import json

import numpy as np
import pytest

from tests.engine.datasets import files as f
from tests.engine.datasets.test_text_files import CLEAN, SAVED_AS
from tests.stack import WAIT, body, groups, problem, same_partition


def send(api, filename, content, **options):
    files = {"file": (filename, content.encode() if isinstance(content, str) else content)}
    return api.post("/v1/datasets", files=files, data={"options": json.dumps(options)}, headers=WAIT)


@pytest.mark.parametrize("way", ["Windows", "byte-order mark", "padded title", "empty rows", "missing as NA"])
def test_a_file_as_people_save_it_is_described_like_a_clean_one(api, way):
    clean, other = (body(send(api, "t.csv", content), 201) for content in (CLEAN, SAVED_AS[way]))
    assert (other["n_samples"], other["views"][0]["id_column"]) == (4, "id")
    assert other["views"][0]["columns"] == clean["views"][0]["columns"]


@pytest.mark.parametrize(
    ("filename", "content", "code", "words"),
    [
        ("t.csv", "", "empty_file", "t.csv"),
        ("t.csv", CLEAN[:-12], "malformed_row", "t.csv, row 5"),
        ("t.csv", CLEAN.replace("-2.25", "lots"), "not_a_number", "t.csv, row 3, column 'spend'"),
        ("t.csv", np.random.default_rng(0).bytes(500), "unsupported_format", "binary"),
        ("t.xlsx", CLEAN, "unreadable_file", "named .xlsx"),
        ("t.parquet", f.parquet({"x": [1, 2]})[:-20], "unreadable_file", "cut short"),
    ],
    ids=["empty", "cut short", "word", "binary", "mislabelled", "cut parquet"],
)
def test_a_bad_file_is_refused_and_not_kept(api, filename, content, code, words):
    refusal = problem(send(api, filename, content, name="never kept"), 422, code)
    assert words in refusal["detail"]
    assert "never kept" not in [item["name"] for item in api.read("datasets")["items"]]


def test_streamed_parts_stack_join_and_cluster(api):
    arrays, truth = groups()
    ids = np.array([f"{i:03}" for i in range(60)])

    def stream(filename, content):
        return body(api.post("/v1/uploads", params={"filename": filename}, content=content), 201)["id"]

    def shard(rows):
        return f.parquet({"id": ids[rows]} | dict(zip("vwxyz", arrays["a"][rows].T, strict=True)))

    backwards = [[key, *row] for key, row in zip(ids, arrays["b"], strict=True)][::-1]
    uploads = [
        {"id": stream("part-0.parquet", shard(slice(25))), "name": "a"},
        {"id": stream("part-1.parquet", shard(slice(25, 60))), "name": "a"},
        {"id": stream("b.csv.gz", f.gzipped(f.csv([["id", *"vwxyz"], *backwards])))},
    ]
    dataset = body(api.post("/v1/datasets/from-uploads", json={"uploads": uploads}, headers=WAIT), 201)
    assert [(view["name"], view["n_present"]) for view in dataset["views"]] == [("a", 60), ("b", 60)]
    found = api.read(f"jobs/{api.run(dataset['id'], method='weighted-kmeans', n_clusters=3)}/labels")
    assert found["ids"] == ids.tolist()
    assert same_partition(found["labels"], truth)
