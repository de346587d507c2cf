import shutil
import subprocess

import numpy as np
import pytest

from tests import stack
from tests.stack import alive, body, eventually, groups, problem


def test_data_survives_a_kill_a_stop_and_a_restore_and_no_process_is_left(tmp_path):
    views, _ = groups()
    rows = {"views": {name: view.tolist() for name, view in views.items()}}

    def snapshot(api):
        documents = [api.read(path) for path in (f"datasets/{dataset}", f"jobs/{job}", f"jobs/{job}/labels")]
        return documents, body(api.post(f"/v1/jobs/{job}/predict", json=rows))

    with stack.serve(tmp_path / "data", concurrency=1) as api:
        dataset = api.upload(views)
        job = api.run(dataset, n_clusters=3, name="model")
        expected, processes = snapshot(api), api.parts.all()
        api.process.kill()
    eventually(lambda: not any(map(alive, processes)))

    with stack.serve(tmp_path / "data", concurrency=1) as api:
        assert snapshot(api) == expected
        second = stack.run_command("serve", "--port", "0", "--data-dir", api.data_dir)
        assert second.returncode == 1 and "Another Viewfuse" in second.stderr
        api.parts.runner().suspend()
        interrupted = api.started(api.submit(dataset, n_clusters=3))
        processes = api.parts.all()
        api.process.terminate()
        assert api.process.wait(60) == 0
    assert not any(map(alive, processes))

    subprocess.run(
        ["tar", "-czf", tmp_path / "backup.tgz", "-C", tmp_path / "data", "redis", "files"], check=True
    )
    shutil.rmtree(tmp_path / "data")
    (tmp_path / "restored").mkdir(mode=0o700)
    subprocess.run(["tar", "-xzf", tmp_path / "backup.tgz", "-C", tmp_path / "restored"], check=True)
    with stack.serve(tmp_path / "restored", concurrency=1) as api:
        assert snapshot(api) == expected
        assert api.ended(interrupted)["status"] == "succeeded"


def test_a_retention_spares_named_jobs_and_deleted_files_leave_the_disk(tmp_path):
    with stack.serve(tmp_path / "data", concurrency=1, retention_days=4 / 86_400) as api:
        dataset = api.upload(groups()[0])
        named, _ = (api.submit(dataset, n_clusters=3, name=name) for name in ("model", None))
        eventually(
            lambda: (
                [job["id"] for job in api.read("jobs")["items"]] == [named]
                and not api.read("datasets")["items"]
            )
        )
        assert len(api.read(f"jobs/{named}/labels")["labels"]) == 60
        api.delete(f"/v1/jobs/{named}")
        eventually(lambda: not any((api.data_dir / "files").iterdir()))


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=20m", "tmpfs", tmp_path], capture_output=True
    ).returncode:
        pytest.skip("a small disk takes the right to mount a tmpfs")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_full_disk_gives_clear_failures_and_loses_nothing(small_disk, tmp_path_factory):
    def fill(leaving):
        (small_disk / "ballast").unlink(missing_ok=True)
        (small_disk / "ballast").write_bytes(bytes(shutil.disk_usage(small_disk).free - leaving))

    with stack.serve(small_disk / "data", log=tmp_path_factory.mktemp("full") / "log", concurrency=1) as api:
        dataset = api.upload({"a": np.random.default_rng(0).standard_normal((100_000, 2))})
        spec = {"method": "concat-kmeans", "n_clusters": 3}
        earlier = api.run(dataset, **spec)
        labels = api.read(f"jobs/{earlier}/labels")
        # The upload's own copy is swept a moment later, and would make room again.
        eventually(lambda: len(list((api.data_dir / "files").iterdir())) == 2)

        fill(leaving=200_000)
        assert api.ended(api.submit(dataset, **spec))["error"]["code"] == "disk_full"
        problem(api.post("/v1/uploads?filename=a", content=bytes(1_000_000)), 507, "disk_full")

        # Now Redis cannot write either.
        fill(leaving=0)
        accepted = []

        def refused():
            reply = api.post("/v1/jobs", json={"dataset_id": dataset, **spec})
            accepted.extend([reply.json()["id"]] if reply.is_success else [])
            return reply.status_code == 503

        eventually(refused)
        (small_disk / "ballast").unlink()
        eventually(lambda: api.get("/readyz").is_success and refused() is False)
        for job in map(api.ended, accepted):
            assert job["status"] == "succeeded" or job["error"]["code"] == "disk_full"
        assert api.read(f"jobs/{earlier}/labels") == api.read(f"jobs/{accepted[-1]}/labels") == labels
