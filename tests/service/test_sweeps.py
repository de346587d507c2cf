import csv
import io
import statistics

import pyarrow.parquet as pq
import pytest

from tests.stack import WAIT, body, eventually, groups, problem, same_partition


def start(api, dataset_id, headers=None, **request):
    return api.post("/v1/sweeps", json={"dataset_id": dataset_id, **request}, headers=headers)


@pytest.fixture(scope="module")
def dataset(api):
    views, truth = groups()
    return api.upload(views, reference=truth.tolist())


@pytest.fixture(scope="module")
def sweep(api, dataset):
    methods = ["auto", {"method": "concat-kmeans", "params": {"n_init": [1, 5]}}]
    reply = start(api, dataset, WAIT, methods=methods, n_clusters=[2, 3, 5, 61], seeds=[0, 1], name="grid")
    return body(reply, 201)


def test_a_sweep_picks_the_planted_clusters_from_ordinary_jobs(api, sweep, dataset):
    assert (sweep["status"], sweep["n_candidates"], sweep["n_finished"], sweep["n_failed"]) == (
        "succeeded",
        24,
        24,
        6,
    )
    assert {job["id"] for job in api.read("jobs", dataset_id=dataset)["items"]} >= set(sweep["job_ids"])
    assert api.read(f"jobs/{sweep['best_job_id']}/result")["n_clusters"] == 3
    assert same_partition(api.read(f"sweeps/{sweep['id']}/labels")["labels"], groups()[1])
    assert (len(sweep["consensus"]["job_ids"]), sweep["consensus"]["reference"]["accuracy"]) == (6, 1)
    assert api.read("sweeps", name="grid")["items"] == [sweep]


def test_the_table_sums_up_the_seeds_and_gives_reasons(api, sweep):
    settings = api.read(f"sweeps/{sweep['id']}/table")["items"]
    runs = api.read(f"sweeps/{sweep['id']}/table", by="candidate")["items"]
    assert [row["rank"] for row in settings] == [*range(1, 10), None, None, None]
    assert settings[0]["job_id"] == runs[0]["job_id"] == sweep["best_job_id"]
    assert [run["score"] for run in runs[:18]] == sorted((run["score"] for run in runs[:18]), reverse=True)
    for row in settings[:9]:
        own = [run for run in runs if all(run[key] == row[key] for key in ("method", "params", "n_clusters"))]
        for measure in ("accuracy", "nmi", "ari", "purity", "seconds"):
            values = [run[measure] for run in own]
            assert row[f"{measure}_mean"] == pytest.approx(statistics.mean(values))
            assert row[f"{measure}_std"] == pytest.approx(statistics.stdev(values))
    assert (runs[-1]["status"], settings[-1]["n_runs"], settings[-1]["n_failed"]) == ("refused", 0, 2)
    assert "61 clusters cannot be made" in settings[-1]["error"]


def test_the_table_comes_as_csv_and_parquet(api, sweep):
    path = f"/v1/sweeps/{sweep['id']}/table"
    rows = list(csv.DictReader(io.StringIO(api.get(path, params={"format": "csv"}).text)))
    table = pq.read_table(io.BytesIO(api.get(path, params={"format": "parquet"}).content))
    assert (list(rows[0]), len(rows)) == (table.column_names, 12)
    assert float(rows[0]["nmi_mean"]) == table["nmi_mean"][0].as_py() == pytest.approx(1)


def test_reference_labels_play_no_part_in_the_ranking(api, dataset):
    request = {"methods": ["concat-kmeans"], "n_clusters": [2, 3, 4]}
    misleading = api.upload(groups()[0], reference=(groups()[1] == 0).astype(int).tolist())
    sweeps = [
        body(start(api, each, WAIT, **request), 201)
        for each in (dataset, misleading, api.upload(groups()[0]))
    ]
    tables = [api.read(f"sweeps/{each['id']}/table")["items"] for each in sweeps]
    assert len({tuple((row["n_clusters"], row["score"]) for row in table) for table in tables}) == 1
    assert ["nmi_mean" in table[0] for table in tables] == [True, True, False]


@pytest.mark.parametrize(
    ("request_", "code"),
    [
        ({"n_clusters": list(range(2, 40)), "seeds": list(range(30))}, "sweep_too_large"),
        ({"methods": ["auto", "magic"]}, "unknown_method"),
        ({"methods": ["auto", {"method": "concat-kmeans", "params": {"typo": [1]}}]}, "invalid_parameter"),
        ({"views": ["z"]}, "unknown_view"),
        ({"n_clusters": 61}, "no_candidate"),
        ({"seeds": []}, "invalid_request"),
    ],
)
def test_a_bad_request_leaves_no_job_behind(api, request_, code):
    dataset = api.upload(groups()[0])
    problem(start(api, dataset, **request_), 422, code)
    assert api.read("jobs", dataset_id=dataset)["items"] == []


def test_a_repeated_request_makes_no_more_jobs_and_deleting_takes_them_away(api):
    dataset, headers = api.upload(groups()[0]), WAIT | {"Idempotency-Key": "one sweep"}
    first, second = (body(start(api, dataset, headers, n_clusters=3, seeds=[0, 1]), 201) for _ in range(2))
    assert (second["id"], len(api.read("jobs", dataset_id=dataset)["items"])) == (first["id"], 2)
    body(api.delete(f"/v1/sweeps/{first['id']}"))
    assert api.read("jobs", dataset_id=dataset)["items"] == []
    problem(api.get(f"/v1/sweeps/{first['id']}/table"), 404, "not_found")


def test_a_cancelled_candidate_does_not_lose_the_sweep(api, dataset):
    sweep = body(start(api, dataset, methods=["concat-kmeans"], n_clusters=3, seeds=list(range(150))), 201)
    assert body(api.post(f"/v1/jobs/{sweep['job_ids'][-1]}/cancel"))["status"] == "cancelled"
    (row,) = body(api.get(f"/v1/sweeps/{sweep['id']}/table", headers=WAIT))["items"]
    assert (row["n_runs"], row["n_failed"], row["error"]) == (149, 1, "It was cancelled.")


def test_cancelling_a_sweep_stops_its_jobs(api):
    dataset = api.upload(groups()[0])
    sweep = body(start(api, dataset, n_clusters=3, seeds=list(range(1_000))), 201)
    problem(api.get(f"/v1/sweeps/{sweep['id']}/table"), 409, "not_ready")
    problem(api.delete(f"/v1/datasets/{dataset}"), 409, "in_use")
    eventually(lambda: api.read(f"sweeps/{sweep['id']}")["status"] == "running")
    assert body(api.post(f"/v1/sweeps/{sweep['id']}/cancel"))["status"] == "cancelled"
    assert api.ended(sweep["job_ids"][-1])["status"] == "cancelled"
    problem(api.get(f"/v1/sweeps/{sweep['id']}/labels"), 409, "sweep_cancelled")
    body(api.delete(f"/v1/sweeps/{sweep['id']}"))


def test_a_sweep_whose_candidates_all_fail_says_why(api):
    large = api.upload(groups(n=60_000)[0])
    sweep = body(start(api, large, WAIT, methods=["coreg-spectral"], n_clusters=3, timeout_seconds=0.01), 201)
    assert (sweep["status"], sweep["error"]["code"]) == ("failed", "no_candidate")
    assert "timeout_seconds" in sweep["error"]["detail"]
