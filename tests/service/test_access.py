import socket
import stat
from pathlib import Path

import pytest

from tests import stack
from tests.stack import Api, body, groups, npy, problem, run_command


def add_key(data_dir, *arguments):
    return run_command("keys", "add", *arguments, "--data-dir", data_dir).stdout.strip()


def status_without_sending_the_body(api, path, length, **headers):
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", f"Content-Length: {length}"]
    lines += [f"{name.replace('_', '-')}: {value}" for name, value in headers.items()]
    with socket.create_connection(("127.0.0.1", api.base_url.port), timeout=60) as connection:
        connection.sendall("\r\n".join([*lines, "", ""]).encode())
        return int(connection.recv(100).split()[1])


@pytest.fixture(scope="module")
def admin(tmp_path_factory):
    """A service with small limits, whose first key was added before it started."""
    data_dir = tmp_path_factory.mktemp("keyed") / "data"
    limits = {
        "max_upload_bytes": 300_000,
        "max_json_bytes": 50_000,
        "max_stored_bytes": 600_000,
        "max_queued": 5,
    }
    shapes = {"max_rows": 1000, "max_columns": 100, "max_views": 4, "max_unpacked_bytes": 500_000}
    with stack.serve(data_dir, add_key(data_dir, "ops", "--admin"), concurrency=1, **limits, **shapes) as api:
        yield api


@pytest.fixture
def team(admin, request):
    with Api(admin.url, add_key(admin.data_dir, request.node.originalname[-60:].lstrip("_"))) as api:
        yield api


def test_without_a_key_only_the_probes_answer_and_no_body_is_read(admin):
    for key in (None, "vf_wrong", admin.headers["authorization"].split()[1][:-1]):
        with Api(admin.url, key) as stranger:
            for path in ("/v1/jobs", "/v1/methods", "/v1/workers", "/metrics"):
                problem(stranger.get(path), 401, "unauthorized")
            assert stranger.get("/healthz").is_success and stranger.get("/readyz").is_success
    assert status_without_sending_the_body(admin, "/v1/uploads?filename=a", 1000) == 401


def test_an_owner_sees_only_its_own_and_an_admin_sees_all(admin):
    first, second, outsider = (
        Api(admin.url, add_key(admin.data_dir, owner)) for owner in ("red", "red", "blue")
    )
    dataset = first.upload(groups()[0])
    job = first.run(dataset, n_clusters=3)
    sweep = body(
        first.post("/v1/sweeps", json={"dataset_id": dataset, "methods": ["auto"], "n_clusters": [3]}), 201
    )["id"]
    upload = body(first.post("/v1/uploads?filename=a.npy", content=npy("a", groups()[0]["a"])[1]), 201)["id"]
    for kind, made in (("datasets", dataset), ("jobs", job), ("sweeps", sweep), ("uploads", upload)):
        for insider in (second, admin):
            assert made in [item["id"] for item in insider.read(kind)["items"]]
        assert outsider.read(kind)["items"] == []

    ids = {"dataset_id": dataset, "job_id": job, "sweep_id": sweep, "upload_id": upload, "name": "k_scores"}
    for path, operations in admin.get("/openapi.json").json()["paths"].items():
        for verb in operations if "_id}" in path and "method_id" not in path else ():
            problem(outsider.request(verb, path.format(**ids), json={}), 404, "not_found")
    own = outsider.upload(groups()[0])
    for path, request in (
        ("jobs", {"dataset_id": dataset}),
        ("jobs", {"dataset_id": own, "n_clusters": 3, "align_to": job}),
        ("sweeps", {"dataset_id": dataset, "methods": ["auto"], "n_clusters": [3]}),
        ("datasets/from-uploads", {"uploads": [{"id": upload}]}),
        (f"datasets?like={job}", {}),
        (f"jobs/{outsider.run(own, n_clusters=3)}/predict", {"dataset_id": dataset}),
    ):
        problem(outsider.post(f"/v1/{path}", json=request), 404, "not_found")


def test_a_key_is_stored_hashed_and_revoked_without_a_restart(admin):
    key = add_key(admin.data_dir, "green", "--name", "nightly")
    listing = run_command("keys", "list", "--data-dir", admin.data_dir).stdout
    [key_id] = [line.split()[0] for line in listing.splitlines() if "green  nightly" in line]
    with Api(admin.url, key) as api:
        assert api.get("/v1/jobs").is_success
        assert run_command("keys", "revoke", key_id, "--data-dir", admin.data_dir).returncode == 0
        problem(api.get("/v1/jobs"), 401, "unauthorized")
    stored = b"".join(file.read_bytes() for file in (admin.data_dir / "redis").rglob("*") if file.is_file())
    assert key_id.encode() in stored and key.encode() not in stored


def test_oversized_bodies_are_refused_by_their_length_or_as_they_stream(team):
    key = team.headers["authorization"]
    for path, length, media in (
        ("/v1/uploads?filename=a", 300_001, "text/csv"),
        ("/v1/datasets", 50_001, "application/json"),
        ("/v1/jobs", 1_000_001, "application/json"),
    ):
        assert (
            status_without_sending_the_body(team, path, length, authorization=key, content_type=media) == 413
        )
    problem(team.post("/v1/uploads?filename=a", content=iter([b"1,2\n" * 40_000] * 2)), 413, "too_large")


@pytest.mark.parametrize(
    ("n", "widths", "limit"), [(1001, (2,), "1,000"), (10, (101,), "100"), (10, (2,) * 5, "4")]
)
def test_data_past_a_limit_is_refused_and_not_stored(team, n, widths, limit):
    files = {name: npy(name, view) for name, view in groups(n, widths=widths)[0].items()}
    assert limit in body(team.post("/v1/datasets", files=files), 422)["detail"]
    assert team.read("datasets")["items"] == []


def test_an_owner_at_its_storage_limit_gets_room_by_deleting(team, admin):
    def send(api):
        return api.post("/v1/uploads?filename=a", content=b"0" * 250_000)

    first, _ = (body(send(team), 201)["id"] for _ in range(2))
    problem(send(team), 429, "storage_quota")
    body(send(admin), 201)
    team.delete(f"/v1/uploads/{first}")
    body(send(team), 201)


def test_queued_jobs_are_limited_and_a_sweep_is_admitted_whole(team, admin):
    dataset = team.upload(groups()[0])
    runner = admin.parts.runner()
    runner.suspend()
    try:
        jobs = [team.submit(dataset, n_clusters=3) for _ in range(3)]
        grid = {"dataset_id": dataset, "methods": ["auto"], "n_clusters": [2, 3, 4]}
        problem(team.post("/v1/sweeps", json=grid), 429, "too_many_queued")
        assert len(team.read("jobs")["items"]) == 3
        jobs += [team.submit(dataset, n_clusters=3) for _ in range(2)]
        problem(team.post("/v1/jobs", json={"dataset_id": dataset}), 429, "too_many_queued")
    finally:
        runner.resume()
    assert {team.ended(job)["status"] for job in jobs} == {"succeeded"}


def test_with_no_key_other_sites_are_refused(api):
    problem(api.get("/v1/jobs", headers={"Host": "rebound.example"}), 403, "foreign_host")
    problem(api.post("/v1/datasets", headers={"Origin": "https://other.example"}), 403, "foreign_origin")
    assert api.get("/v1/jobs", headers={"Host": "localhost:1", "Origin": "http://localhost:1"}).is_success


def test_it_will_not_start_on_another_address_without_a_key(tmp_path):
    outcome = run_command("serve", "--host", "0.0.0.0", "--port", "0", "--data-dir", tmp_path)
    assert outcome.returncode == 1 and "viewfuse keys add" in outcome.stderr


def test_redis_is_never_open_to_others(api):
    outcome = run_command("worker", redis_url=f"redis://127.0.0.1:{api.base_url.port}/0")
    assert outcome.returncode == 1 and "password" in outcome.stderr
    assert api.parts.redis().net_connections("inet") == []
    private = Path((api.data_dir / "redis.lock").read_text().removeprefix("unix://")).parent
    assert [stat.S_IMODE(folder.stat().st_mode) for folder in (private, api.data_dir)] == [0o700, 0o700]
