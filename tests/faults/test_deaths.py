"""A suspended runner stands in for a long native call: its job runs for as long as the test needs."""

import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests import stack
from tests.stack import alive, eventually, groups, problem, same_partition


def held_job(service, **spec):
    runner = service.parts.runner()
    runner.suspend()
    return service.started(service.submit(service.dataset, n_clusters=3, **spec)), runner


def assert_one_result(service, job_id, attempts):
    eventually(lambda: service.get(f"/v1/jobs/{job_id}").json()["status"] in ("succeeded", "failed"))
    job = service.ended(job_id)
    assert (job["status"], job["attempts"]) == ("succeeded", attempts), job
    assert same_partition(service.read(f"jobs/{job_id}/labels")["labels"], groups()[1])


def folders(service):
    return set((service.data_dir / "files").iterdir())


def test_a_killed_runner_is_replaced(service):
    job, runner = held_job(service)
    runner.kill()
    assert_one_result(service, job, attempts=2)


def test_a_killed_worker_takes_its_runner_along_and_its_lease_runs_out(service):
    job, runner = held_job(service)
    service.parts.worker().kill()
    eventually(lambda: not alive(runner))
    assert_one_result(service, job, attempts=2)


def test_a_killed_api_does_not_disturb_a_job(service):
    job, runner = held_job(service)
    service.parts.api().kill()
    runner.resume()
    assert_one_result(service, job, attempts=1)


def test_with_redis_down_the_api_says_so_and_the_job_finishes_once(service):
    job, runner = held_job(service)
    queued = service.submit(service.dataset, n_clusters=3)
    launcher = service.parts.redis().parent()
    launcher.suspend()
    try:
        service.parts.redis().kill()
        reply = service.get(f"/v1/jobs/{job}")
        problem(reply, 503, "unavailable")
        assert int(reply.headers["retry-after"]) > 0
        assert (service.get("/healthz").status_code, service.get("/readyz").status_code) == (200, 503)
        runner.resume()
        time.sleep(4)  # longer than the lease
    finally:
        launcher.resume()
    assert_one_result(service, job, attempts=1)
    assert_one_result(service, queued, attempts=1)


@pytest.mark.parametrize("part", ["api", "redis"])
def test_an_upload_cut_short_by_a_death_leaves_nothing(service, part):
    before = folders(service)
    with socket.create_connection(("127.0.0.1", service.base_url.port)) as connection:
        head = (
            b"POST /v1/uploads?filename=a.csv HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000\r\n\r\n"
        )
        connection.sendall(head + b"1,2\n" * 500_000)
        [partial] = eventually(lambda: folders(service) - before)
        getattr(service.parts, part)().kill()
    eventually(lambda: not partial.exists() and service.get("/v1/uploads").json().get("items") == [])


@pytest.mark.parametrize("part", ["runner", "worker"])
def test_an_accepted_upload_is_read_although_its_reader_dies(service, part):
    service.parts.runner("quick").suspend()
    reply = service.post(
        "/v1/datasets", files={"a": stack.npy("a", groups()[0]["a"])}, headers={"Prefer": "wait=0"}
    )
    path = f"datasets/{stack.body(reply, 202)['id']}"
    eventually(lambda: service.read(path)["started_at"])
    getattr(service.parts, part)("quick").kill()
    assert service.get(f"/v1/{path}", headers=stack.WAIT).json()["n_samples"] == 60


@pytest.fixture
def second_worker(service):
    """Starts another worker, once the test has its job on the first."""
    processes = []

    def start():
        command = [
            stack.VIEWFUSE,
            "worker",
            "--queue",
            "cpu",
            "--concurrency",
            "1",
            "--data-dir",
            service.data_dir,
        ]
        processes.append(
            subprocess.Popen(command, env=stack.environment(lease_seconds=3), stderr=subprocess.DEVNULL)
        )

    yield start
    for process in processes:
        stack.stop(process)


def test_a_frozen_worker_that_wakes_late_cannot_commit(service, second_worker):
    before = folders(service)
    job, runner = held_job(service)
    slot = runner.parent()
    slot.suspend()
    try:
        runner.resume()
        [late] = eventually(lambda: folders(service) - before)
        second_worker()
        assert_one_result(service, job, attempts=2)
        committed = service.read(f"jobs/{job}")
    finally:
        slot.resume()
    eventually(lambda: service.log.read_text().count(f'"job_id": "{job}"') == 1 and not late.exists())
    assert service.read(f"jobs/{job}") == committed
    assert_one_result(service, job, attempts=2)


def test_sigterm_hands_a_running_job_on_without_counting_it_as_lost(service, second_worker):
    def lost():
        return [
            line for line in service.get("/metrics").text.splitlines() if line.startswith("viewfuse_lost")
        ]

    before = lost()
    job, _ = held_job(service)
    second_worker()
    worker = service.parts.worker()
    worker.send_signal(signal.SIGTERM)
    assert_one_result(service, job, attempts=2)
    eventually(lambda: not alive(worker))
    assert lost() == before


def test_a_job_that_keeps_killing_its_runner_fails_and_harms_no_other(service):
    poison = service.submit_endless()
    innocent = service.submit(service.dataset, n_clusters=3)
    for attempt in (1, 2, 3):
        service.started(poison, attempt)
        service.parts.runner().kill()
    job = service.ended(poison)
    assert (job["status"], job["attempts"], job["error"]["code"]) == ("failed", 3, "runner_lost")
    assert_one_result(service, innocent, attempts=1)


def test_cancel_kills_a_runner_that_does_not_answer(service):
    job, runner = held_job(service)
    service.post(f"/v1/jobs/{job}/cancel")
    eventually(lambda: not alive(runner))
    assert service.ended(job)["status"] == "cancelled"


def test_a_timeout_kills_a_runner_that_does_not_answer(service):
    job, runner = held_job(service, timeout_seconds=1)
    assert service.ended(job)["error"]["code"] == "timeout"
    assert not alive(runner)


def test_a_job_is_refused_if_its_estimate_is_over_the_memory_limit(service):
    spec = {
        "dataset_id": service.upload(groups(9000, widths=(2, 2))[0]),
        "method": "kernel-kmeans",
        "n_clusters": 3,
    }
    detail = problem(service.post("/v1/jobs", json=spec), 422, "memory_limit")["detail"]
    assert "0.15 GB" in detail and "auto" in detail


def test_work_that_outgrows_the_memory_limit_is_stopped_with_the_cause(service):
    rows = "[" + ",".join(["[1.5,2.5,3.5]"] * 3_000_000) + "]"
    reply = service.post(
        "/v1/datasets", content=f'{{"views": {{"a": {rows}}}}}', headers={"Content-Type": "application/json"}
    )
    assert "may use 0.15 GB" in problem(reply, 422, "memory_limit")["detail"]
    service.upload({"a": np.random.default_rng(0).random((40_000, 2))})


def test_a_wait_is_answered_when_the_api_is_told_to_stop(service):
    job, runner = held_job(service)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(service.ended, job)
        time.sleep(0.5)
        service.parts.api().terminate()
        assert waiting.result()["status"] == "running"
    runner.resume()
    assert_one_result(service, job, attempts=1)
