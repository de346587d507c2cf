"""What an earlier release stored opens, whole. If this fails, write a migration: never change an archive."""

import json
import tarfile
from pathlib import Path

import pytest

from tests import stack
from tests.stack import body
from viewfuse_store.record import FORMAT_VERSION


@pytest.fixture(scope="module", params=range(1, FORMAT_VERSION + 1), ids="version {}".format)
def restored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("restored") / "data"
    with tarfile.open(Path(__file__).with_name(f"version-{request.param}.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    expected = json.loads((folder / "expected.json").read_text())
    with stack.serve(folder, expected["key"], concurrency=1) as api:
        api.expected = expected
        yield api


def known_part(reply, frozen):
    """A later release may add fields."""
    if isinstance(reply, dict) and isinstance(frozen, dict):
        return {name: known_part(value, frozen[name]) for name, value in reply.items() if name in frozen}
    if isinstance(reply, list) and isinstance(frozen, list) and len(reply) == len(frozen):
        return list(map(known_part, reply, frozen))
    return reply


def test_datasets_and_results_read_as_they_did(restored):
    for path, frozen in restored.expected["replies"].items():
        assert known_part(body(restored.get(f"/v1/{path}")), frozen) == frozen, path


def test_models_predict_the_same_labels(restored):
    for case in restored.expected["predictions"]:
        request = case["request"]
        files = {name: tuple(file) for name, file in request.get("files", {}).items()}
        reply = restored.post(f"/v1/jobs/{case['job']}/predict", json=request.get("json"), files=files)
        assert body(reply)["labels"] == case["labels"], restored.read(f"jobs/{case['job']}")["method"]


def test_datasets_can_be_clustered_again(restored):
    (earlier,) = restored.read("jobs", name="segments")["items"]
    again = restored.run(earlier["dataset_id"], n_clusters=3, align_to=earlier["id"])
    assert (
        restored.read(f"jobs/{again}/labels")["labels"]
        == restored.read(f"jobs/{earlier['id']}/labels")["labels"]
    )
    for dataset in restored.read("datasets")["items"]:
        job = restored.run(dataset["id"], method="cgc", n_clusters=3)
        assert len(restored.read(f"jobs/{job}/labels")["labels"]) == dataset["n_samples"]
