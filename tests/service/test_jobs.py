import numpy as np
import pytest
import scipy.sparse as sp

from tests.stack import WAIT, body, eventually, groups, npy, problem, same_partition


@pytest.fixture(scope="module")
def dataset(api):
    return api.upload(groups()[0])


def test_a_job_waited_for_is_finished_and_echoes_its_spec(api, dataset):
    reply = api.post("/v1/jobs", json={"dataset_id": dataset, "n_clusters": 3, "seed": 7}, headers=WAIT)
    job = body(reply, 201)
    assert reply.headers["location"] == f"/v1/jobs/{job['id']}"
    assert (job["status"], job["method"], job["seed"], job["error"]) == ("succeeded", "auto", 7, None)
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]


def test_views_of_every_kind_join_by_id_and_a_sample_may_lack_one(api, tmp_path):
    views, truth = groups()
    ids = [f"{i:03}" for i in range(60)]
    lines = [",".join([ids[i], *map(str, views["a"][i])]) for i in reversed(range(50))]
    rng = np.random.default_rng(0)
    words = rng.poisson(3 * (np.arange(90) // 30 == truth[:, None]) * (rng.random((60, 90)) < 0.5))
    sp.save_npz(tmp_path / "words.npz", sp.csr_array(words[10:]))
    files = {
        "table": ("table.csv", "\n".join(["id,p,q,r,s,t", *lines])),
        "words": ("words.npz", (tmp_path / "words.npz").read_bytes()),
        "links": npy("links", (truth[:, None] == truth).astype(float)),
    }
    dataset = api.upload(files, views={"words": {"ids": ids[10:]}, "links": {"kind": "graph", "ids": ids}})
    described = {
        view["name"]: (view["kind"], view["n_present"]) for view in api.read(f"datasets/{dataset}")["views"]
    }
    assert described == {"table": ("features", 50), "words": ("features", 50), "links": ("graph", 60)}

    result = api.read(f"jobs/{api.run(dataset, n_clusters=3)}/labels")
    assert sorted(result["ids"]) == ids
    assert same_partition(result["labels"], [truth[int(i)] for i in result["ids"]])

    refusal = api.post("/v1/jobs", json={"dataset_id": dataset, "method": "weighted-kmeans", "n_clusters": 3})
    assert "auto" in problem(refusal, 422, "method_unsuitable")["detail"]


def test_a_json_dataset_keeps_its_name_and_ids(api):
    views, truth = groups()
    sent = {
        "name": "mine",
        "views": {name: view.tolist() for name, view in views.items()},
        "ids": list(range(100, 160)),
    }
    dataset = body(api.post("/v1/datasets", json=sent), 201)
    assert (dataset["name"], dataset["status"], dataset["n_samples"]) == ("mine", "ready", 60)
    result = api.read(f"jobs/{api.run(dataset['id'], n_clusters=3)}/labels")
    assert result["ids"] == [str(i) for i in range(100, 160)]
    assert same_partition(result["labels"], truth)


@pytest.mark.parametrize(
    ("spec", "code", "parameter"),
    [
        ({"n_clusters": 61}, "invalid_n_clusters", "n_clusters"),
        ({"n_clusters": {"min": 5, "max": 3}}, "invalid_n_clusters", "n_clusters"),
        ({"n_clusters": 1}, "invalid_request", "n_clusters"),
        ({"n_cluster": 3}, "invalid_request", "n_cluster"),
        ({"method": "magic"}, "unknown_method", "method"),
        ({"method": "weighted-kmeans", "params": {"n_inti": 2}}, "invalid_parameter", "params.n_inti"),
        ({"method": "weighted-kmeans", "params": {"n_init": 10**9}}, "invalid_parameter", "params.n_init"),
        ({"views": ["z"]}, "unknown_view", "views"),
        ({"view_weights": {"a": 1}}, "invalid_parameter", "view_weights"),
        ({"view_weights": {"a": 0, "b": 0}}, "invalid_parameter", "view_weights"),
        ({"device": "cuda"}, "device_unavailable", "device"),
    ],
)
def test_what_would_fail_is_refused_at_submission(api, dataset, spec, code, parameter):
    reply = api.post("/v1/jobs", json={"dataset_id": dataset, **spec})
    assert problem(reply, 422, code)["parameter"] == parameter


@pytest.mark.parametrize("text", ['{"seed": NaN}', '{"name": "\\ud800"}', "[" * 5000 + "]" * 5000, "{", "[]"])
def test_malformed_json_is_a_problem(api, text):
    problem(
        api.post("/v1/jobs", content=text, headers={"Content-Type": "application/json"}),
        422,
        "invalid_request",
    )


@pytest.mark.parametrize("route", ["jobs", "datasets"])
def test_curls_default_content_type_is_explained(api, route):
    reply = api.post(
        f"/v1/{route}", content="{}", headers={"Content-Type": "application/x-www-form-urlencoded"}
    )
    assert "application/json" in problem(reply, 415, "unsupported_media_type")["detail"]


def test_unknown_things_are_problems(api, dataset):
    for path in ("/v1/jobs/nothing", f"/v1/jobs/{dataset}", "/v1/methods/magic", "/v1/nothing"):
        problem(api.get(path), 404, "not_found")
    problem(api.put("/v1/jobs"), 405, "method_not_allowed")


def test_lists_are_newest_first_filtered_and_paged(api):
    dataset = api.upload(groups()[0])
    name = "nightly: *?[x] \n'é"
    ids = [api.run(dataset, n_clusters=3, name=name if i % 2 else None) for i in range(5)]

    def listed(**query):
        found, page = [], {"next_cursor": None}
        while not found or page["next_cursor"]:
            page = api.read("jobs", limit=2, **query, **({"cursor": page["next_cursor"]} if found else {}))
            found += [job["id"] for job in page["items"]]
        return found

    assert listed(dataset_id=dataset) == ids[::-1]
    assert listed(name=name, status="succeeded") == [ids[3], ids[1]]
    assert api.read("jobs", name=name, dataset_id="another")["items"] == []
    assert api.read("jobs", dataset_id=dataset, status="failed")["items"] == []


def test_an_idempotency_key_creates_once_and_only_for_the_same_request(api, dataset):
    def job(k):
        return api.post(
            "/v1/jobs", json={"dataset_id": dataset, "n_clusters": k}, headers={"Idempotency-Key": "j"}
        )

    def upload(seed):
        return api.post(
            "/v1/datasets", files={"a": npy("a", groups(seed=seed)[0]["a"])}, headers={"Idempotency-Key": "d"}
        )

    for send in (job, upload):
        assert body(send(3), 201)["id"] == body(send(3), 201)["id"]
        problem(send(4), 409, "idempotency_conflict")


def test_a_running_job_shows_its_curve_holds_its_dataset_and_can_be_cancelled(api):
    job = api.submit_endless()
    dataset = api.read(f"jobs/{job}")["dataset_id"]
    assert eventually(lambda: api.read(f"jobs/{job}/convergence")["values"])
    assert api.get(f"/v1/jobs/{job}", headers={"Prefer": "wait=1"}).json()["progress"]["stage"]
    problem(api.get(f"/v1/jobs/{job}/labels"), 409, "not_ready")
    assert job in problem(api.delete(f"/v1/datasets/{dataset}"), 409, "in_use")["detail"]

    assert body(api.post(f"/v1/jobs/{job}/cancel"))["status"] == "cancelled"
    problem(api.get(f"/v1/jobs/{job}/labels"), 409, "job_cancelled")
    body(api.delete(f"/v1/datasets/{dataset}"))


def test_cancelling_a_finished_job_changes_nothing(api, fitted):
    assert body(api.post(f"/v1/jobs/{fitted}/cancel"))["status"] == "succeeded"


def test_deleting_a_running_job_stops_it(api):
    job = api.submit_endless()
    assert body(api.delete(f"/v1/jobs/{job}"))["status"] == "cancelled"
    problem(api.get(f"/v1/jobs/{job}"), 404, "not_found")
    eventually(lambda: not any(worker["busy"] for worker in api.read("workers")["items"]))


def test_the_same_seed_gives_the_same_labels_after_other_work(api):
    noise = np.random.default_rng(1).standard_normal((200, 6))
    first, again = (api.upload({"a": noise[:, :3], "b": noise[:, 3:]}) for _ in range(2))
    jobs = [api.run(first, n_clusters=4), api.run(first, n_clusters=5, seed=3), api.run(again, n_clusters=4)]
    labels = [api.read(f"jobs/{job}/labels")["labels"] for job in jobs]
    assert labels[0] == labels[2] != labels[1]


def test_what_was_given_an_expiry_goes_and_nothing_else_has_one(api, fitted):
    dataset = api.upload(groups()[0], expires_in=3)
    job = api.submit(api.read(f"jobs/{fitted}")["dataset_id"], n_clusters=3, expires_in=1)
    eventually(
        lambda: (
            api.get(f"/v1/jobs/{job}").status_code == api.get(f"/v1/datasets/{dataset}").status_code == 404
        )
    )
    assert api.read(f"jobs/{fitted}")["expires_at"] is None
