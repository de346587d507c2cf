import csv
import io
import json

import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.stack import body, groups, problem, same_partition


def test_labels_are_numbered_by_falling_size(api):
    views, truth = groups(90)
    keep = np.flatnonzero(np.arange(90) < np.array([30, 90, 60])[truth])
    job = api.run(api.upload({name: view[keep] for name, view in views.items()}), n_clusters=3)
    assert api.read(f"jobs/{job}/labels")["labels"] == np.array([2, 0, 1])[truth[keep]].tolist()
    assert api.read(f"jobs/{job}/result")["sizes"] == [30, 20, 10]


def test_weights_curve_and_result_of_a_method_that_learns(api):
    views, _ = groups()
    views["noise"] = np.random.default_rng(0).standard_normal((60, 5))
    job = api.run(api.upload(views), method="weighted-kmeans", n_clusters=3)

    weights = api.read(f"jobs/{job}/weights")
    assert weights["kind"] == "learned"
    assert sum(weights["weights"].values()) == pytest.approx(1)
    assert min(weights["weights"], key=weights["weights"].get) == "noise"

    curve = api.read(f"jobs/{job}/convergence")
    assert (curve["direction"], curve["monotone"], curve["converged"]) == ("decreasing", True, True)
    assert curve["values"] and np.all(np.diff(curve["values"]) <= 1e-6)

    result = api.read(f"jobs/{job}/result")
    assert (result["device"], result["seed"], result["params"]["gamma"]) == ("cpu", 0, 5)
    assert len(result["data_hash"]) == 64 and "numpy" in result["versions"]
    problem(api.get(f"/v1/jobs/{job}/embedding"), 404, "no_embedding")


def test_a_views_preparation_can_be_replaced(api):
    job = api.run(api.upload(groups()[0]), method="concat-kmeans", n_clusters=3, prepare={"a": "none"})
    done = api.read(f"jobs/{job}/result")["preparation"]
    assert done["a"] != done["b"]


def test_a_view_with_weight_zero_has_no_say(api):
    views, truth = groups()
    shuffle = np.random.default_rng(0).permutation(60)
    dataset = api.upload({"a": views["a"], "b": views["b"][shuffle]})
    for weights, expected in (({"a": 1, "b": 0}, truth), ({"a": 0, "b": 1}, truth[shuffle])):
        job = api.run(dataset, n_clusters=3, view_weights=weights)
        assert same_partition(api.read(f"jobs/{job}/labels")["labels"], expected)
        assert api.read(f"jobs/{job}/weights")["weights"] == weights


def test_the_embedding_puts_each_sample_beside_its_own_group(api, fitted):
    reply = api.read(f"jobs/{fitted}/embedding")
    points, truth = np.array(reply["embedding"]), groups()[1]
    distances = np.linalg.norm(points[:, None] - points, axis=2) + 1e9 * np.eye(60)
    assert reply["ids"] == [str(i) for i in range(60)]
    assert (truth[distances.argmin(axis=1)] == truth).all()


@pytest.mark.parametrize("method", ["auto", "weighted-kmeans"])
def test_k_is_chosen_for_any_method_and_its_scores_are_an_output(api, method):
    job = api.run(api.upload(groups(120, 4)[0]), method=method, n_clusters={"min": 2, "max": 7})
    assert api.read(f"jobs/{job}/result")["n_clusters"] == 4
    [output] = [item for item in api.read(f"jobs/{job}/outputs")["items"] if item["name"] == "k_scores"]
    table = api.read(f"jobs/{job}/outputs/k_scores")
    assert list(table) == output["columns"] and output["n_rows"] == 6
    problem(api.get(f"/v1/jobs/{job}/outputs/nothing"), 404, "not_found")


def test_every_format_gives_the_same_table_however_large(api):
    job = api.run(api.upload(groups(70_000, widths=(2,))[0]), n_clusters=3)
    as_json = api.read(f"jobs/{job}/labels")
    as_csv = list(
        csv.DictReader(io.StringIO(api.get(f"/v1/jobs/{job}/labels", headers={"Accept": "text/csv"}).text))
    )
    as_parquet = pq.read_table(
        io.BytesIO(api.get(f"/v1/jobs/{job}/labels?format=parquet").content)
    ).to_pydict()
    assert (
        as_json["ids"] == [row["id"] for row in as_csv] == as_parquet["id"] == [str(i) for i in range(70_000)]
    )
    assert as_json["labels"] == [int(row["label"]) for row in as_csv] == as_parquet["label"]
    assert len(api.read(f"jobs/{job}/embedding")["embedding"]) == 70_000


def test_csv_disarms_formulas_and_leaves_numbers_while_json_and_parquet_stay_exact(api):
    dangerous, harmless = ["=1+1", "+SUM(A1)", "-2+3", "@cmd"], ["-1", "+2.5", "007", 'a,"b"\nc']
    sent = {"views": {"a": groups(8, 2)[0]["a"].tolist()}, "ids": dangerous + harmless}
    job = api.run(body(api.post("/v1/datasets", json=sent), 201)["id"], n_clusters=2)
    rows = list(csv.DictReader(io.StringIO(api.get(f"/v1/jobs/{job}/labels?format=csv").text)))
    assert [row["id"] for row in rows] == [f"'{text}" for text in dangerous] + harmless
    parquet = pq.read_table(io.BytesIO(api.get(f"/v1/jobs/{job}/labels?format=parquet").content))
    assert api.read(f"jobs/{job}/labels")["ids"] == parquet["id"].to_pylist() == sent["ids"]


def events(api, job, **headers):
    with api.stream("GET", f"/v1/jobs/{job}/events", headers=headers) as reply:
        event = {}
        for line in reply.iter_lines():
            if line:
                event.update([line.split(": ", 1)])
            else:
                yield int(event["id"]), event["event"], json.loads(event["data"])


def test_events_carry_the_curve_and_resume_after_the_last_one_seen(api):
    job = api.submit_endless()
    seen, name, data = next(event for event in events(api, job) if event[2]["convergence"]["values"])
    assert (name, data["id"]) == ("running", job)

    resumed = events(api, job, **{"Last-Event-ID": str(seen)})
    assert next(resumed)[0] > seen
    api.post(f"/v1/jobs/{job}/cancel")
    last, name, _ = list(resumed)[-1]
    assert name == "cancelled"
    assert list(events(api, job, **{"Last-Event-ID": str(last)})) == []
    problem(api.get("/v1/jobs/nothing/events"), 404, "not_found")
