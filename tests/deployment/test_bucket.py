"""An API and a worker that share no disk, only Redis and an S3 server."""

import json
import shutil
import subprocess
from contextlib import ExitStack, suppress

import httpx
import obstore.store
import pytest

from tests import stack
from tests.stack import body, eventually, groups, npy, same_partition
from viewfuse_service.launch import embedded_redis
from viewfuse_store.settings import Settings

CACHE_BYTES = 600_000


def _bucket(url):
    return obstore.store.from_url(url, client_options={"allow_http": True}, retry_config={"max_retries": 0})


def _writable():
    with suppress(obstore.exceptions.BaseError):
        return _bucket("s3://data").put("probe", bytes(5000))


@pytest.fixture
def s3(tmp_path, monkeypatch):
    weed = shutil.which("weed") or pytest.skip("SeaweedFS (weed) is not installed")
    servers = ("master", "volume", "filer", "s3")
    ports = {f"{server}.port{kind}": stack.free_port() for server in servers for kind in ("", ".grpc")}
    credentials = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test-secret"}
    identity = {
        "name": "test",
        "credentials": [{"accessKey": "test", "secretKey": "test-secret"}],
        "actions": ["Admin"],
    }
    (tmp_path / "s3.json").write_text(json.dumps({"identities": [identity]}))
    flags = {
        "dir": tmp_path,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "s3.config": tmp_path / "s3.json",
        **ports,
    }
    flags |= {"master.telemetry": "false", "s3.port.iceberg": 0, "volume.preStopSeconds": 0}
    flags |= {"master.volumeSizeLimitMB": 64, "volume.minFreeSpace": "100MiB", "master.raftHashicorp": "true"}
    command = [weed, "server", "-s3", *(f"-{name}={value}" for name, value in flags.items())]
    server = subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    endpoint = {"AWS_ENDPOINT": f"http://127.0.0.1:{ports['s3.port']}"}
    for name, value in (credentials | endpoint).items():
        monkeypatch.setenv(name, value)
    try:
        with httpx.Client(trust_env=False) as http:
            eventually(lambda: http.post(f"http://127.0.0.1:{ports['filer.port']}/buckets/data/").is_success)
        eventually(_writable)
        yield "s3://data/viewfuse"
    finally:
        server.kill()
        server.wait()


def test_everything_works_through_a_bucket_and_the_cache_keeps_to_its_limit(s3, tmp_path):
    port = stack.free_port()
    with ExitStack() as running:
        settings, _ = running.enter_context(
            embedded_redis.provided(Settings(data_dir=tmp_path / "redis-host"))
        )
        shared = {"redis_url": settings.redis_url, "bucket_url": s3, "cache_bytes": CACHE_BYTES, "port": port}
        for part in ("api", "worker"):
            variables = stack.environment(**shared, data_dir=tmp_path / part, concurrency=1)
            running.callback(stack.stop, subprocess.Popen([stack.VIEWFUSE, part], env=variables))
        api = running.enter_context(stack.Api(f"http://127.0.0.1:{port}")).ready()

        views, truth = groups(6000)
        uploads = [
            {"id": body(api.post(f"/v1/uploads?filename={name}.npy", content=npy(name, view)[1]), 201)["id"]}
            for name, view in views.items()
        ]
        datasets = [body(api.post("/v1/datasets/from-uploads", json={"uploads": uploads}), 201)["id"]]
        datasets += [api.upload(views) for _ in range(3)]
        jobs = [
            api.run(dataset, method="concat-kmeans", n_clusters=3) for dataset in [*datasets, datasets[0]]
        ]
        for job in jobs:
            labels = api.read(f"jobs/{job}/labels")["labels"]
            assert same_partition(labels, truth)
        assert api.read(f"jobs/{job}/result")["sizes"] == [2000] * 3
        assert api.get(f"/v1/jobs/{job}/labels?format=parquet").content.startswith(b"PAR1")
        rows = {"views": {name: view[:5].tolist() for name, view in views.items()}}
        assert body(api.post(f"/v1/jobs/{job}/predict", json=rows))["labels"] == labels[:5]

        cached = sum(file.stat().st_size for file in (tmp_path / "worker" / "cache").glob("*/*"))
        assert 0 < cached <= CACHE_BYTES < sum(item["stored_bytes"] for item in api.read("datasets")["items"])
        assert not (tmp_path / "api" / "files").exists()

        bucket = _bucket(s3)
        assert bucket.list().collect()
        for kind in ("jobs", "datasets", "uploads"):
            for item in api.read(kind)["items"]:
                body(api.delete(f"/v1/{kind}/{item['id']}"))
        eventually(lambda: not bucket.list().collect())
