"""Routing between real workers: one without torch, one with it, and one whose GPU is pretended."""

import subprocess
import sys
from contextlib import contextmanager

import pytest
import torch

from tests import stack
from tests.stack import body, eventually, problem, same_partition

QUICK = {"method": "dcca", "n_clusters": 3, "params": {"steps": 12, "learning_rate": 0.03}}
ENDLESS = QUICK | {"params": {"steps": 10_000_000, "patience": 1_000_000}}
LARGE = 100
SETTINGS = {"lease_seconds": 3, "concurrency": 1, "gpu_min_samples": LARGE}

WITHOUT_TORCH = """
from importlib.machinery import PathFinder

find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *more, **named: None if name == "torch" else find(name, *more, **named)
"""
# Torch reports a device, and a fit that is given it runs on the CPU. The seed 13 fills it.
PRETENDED_GPU = """
import sys

if {"viewfuse_worker.gpu", "viewfuse_worker.runner"} & set(sys.orig_argv):
    import torch

    from viewfuse_engine import fitting

    torch.backends.cuda.is_built = torch.cuda.is_available = lambda: True
    torch.cuda.device_count = lambda: 1
    real = fitting.run

    def run(plan, views, n, monitor, device="cpu", *more):
        if plan.spec.seed == 13:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        monitor.warn(f"Given {device}.")
        return real(plan, views, n, monitor, "cpu", *more)

    fitting.run = run
"""


def customised(folder, program):
    """A PYTHONPATH on which every process first runs the program."""
    folder.mkdir(exist_ok=True)
    (folder / "sitecustomize.py").write_text(program)
    return str(folder)


@pytest.fixture(scope="module")
def torchless(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpu")
    patch = pytest.MonkeyPatch()
    patch.setenv("PYTHONPATH", customised(folder / "without", WITHOUT_TORCH))
    try:
        with stack.serve(folder / "data", **SETTINGS) as api:
            patch.undo()
            api.small, api.large = (api.upload(stack.groups(n)[0]) for n in (LARGE - 1, LARGE))
            yield api
    finally:
        patch.undo()


def with_torch(api, queue):
    return [worker for worker in api.read("workers")["items"] if worker["queue"] == queue and worker["torch"]]


@contextmanager
def worker(api, queue, **variables):
    option = ["--device", "cuda"] if queue == "gpu" else ["--queue", queue]
    command = [stack.VIEWFUSE, "worker", "--data-dir", str(api.data_dir), *option]
    process = subprocess.Popen(command, env=stack.environment(**SETTINGS) | variables)
    try:
        eventually(lambda: process.poll() is not None or with_torch(api, queue))
        assert process.poll() is None
        yield
    finally:
        stack.stop(process)
        eventually(lambda: not with_torch(api, queue))


def refusal(api, code, **spec):
    return problem(api.post("/v1/jobs", json={"dataset_id": api.large, **spec}), 422, code)["detail"]


def device(api, job):
    return api.read(f"jobs/{job}/result")["device"]


def started(api, dataset, **spec):
    job = api.submit(dataset, **spec)
    eventually(lambda: api.read(f"jobs/{job}")["status"] == "running")
    return job


def test_refusals_say_how_to_start_a_worker(torchless):
    assert "[torch]" in refusal(torchless, "torch_unavailable", **QUICK)
    assert "viewfuse worker --device cuda" in refusal(torchless, "device_unavailable", **QUICK, device="cuda")
    assert "CPU only" in refusal(torchless, "device_unavailable", device="cuda")


def test_jobs_follow_the_workers_as_they_come_and_go(torchless, tmp_path):
    api = torchless
    with worker(api, "cpu"):
        with worker(api, "gpu", PYTHONPATH=customised(tmp_path, PRETENDED_GPU)):
            for dataset, spec, expected in [
                (api.small, QUICK, "cpu"),
                (api.large, QUICK, "cuda"),
                (api.small, QUICK | {"device": "cuda"}, "cuda"),
                (api.large, QUICK | {"device": "cpu"}, "cpu"),
                (api.large, {"n_clusters": 3}, "cpu"),
            ]:
                fitted = api.run(dataset, **spec)
                result = api.read(f"jobs/{fitted}/result")
                assert result["device"] == expected
                assert ("Given cuda." in result["warnings"]) == (expected == "cuda")
                assert result["versions"].get("torch") == (torch.__version__ if "method" in spec else None)

            runner = with_torch(api, "gpu")[0]["runner_pid"]
            full = api.ended(api.submit(api.large, **QUICK, seed=13))
            assert (full["error"]["code"], full["attempts"]) == ("gpu_memory", 1)
            fitted = api.run(api.large, **QUICK)
            assert (device(api, fitted), with_torch(api, "gpu")[0]["runner_pid"]) == ("cuda", runner)

            interrupted = started(api, api.large, **ENDLESS, device="cuda")
            waiting = api.submit(api.large, **QUICK)
        assert api.ended(interrupted)["error"]["code"] == "device_unavailable"
        assert (api.ended(waiting)["status"], device(api, waiting)) == ("succeeded", "cpu")

        # The worker without torch passes over the second job, and takes the third.
        interrupted, waiting = started(api, api.small, **ENDLESS), api.submit(api.small, **QUICK)
        api.run(api.small, n_clusters=3)
        assert api.read(f"jobs/{waiting}")["attempts"] == 0
    assert {api.ended(job)["error"]["code"] for job in (interrupted, waiting)} == {"torch_unavailable"}

    # No worker that is left has torch, and none needs it to place new samples.
    views, truth = stack.groups(LARGE)
    placed = api.post(
        f"/v1/jobs/{fitted}/predict", json={"views": {name: x.tolist() for name, x in views.items()}}
    )
    assert same_partition(body(placed)["labels"], truth)


def test_a_cuda_worker_does_not_start_without_a_device(torchless):
    command = [stack.VIEWFUSE, "worker", "--data-dir", str(torchless.data_dir), "--device", "cuda"]
    hidden = stack.environment() | {"CUDA_VISIBLE_DEVICES": ""}
    ended = subprocess.run(command, env=hidden, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 1
    assert ended.stderr.startswith("No CUDA device can be used") and "Traceback" not in ended.stderr


def test_torch_gets_the_tasks_threads_though_it_loads_late():
    program = (
        "from viewfuse_worker.threads import Threads; threads = Threads(); threads.share = 2; threads.suit(10);"
        "import torch; torch.set_num_threads(2); threads.apply(); print(torch.get_num_threads())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "1\n"


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="It needs a CUDA device.")
def test_a_real_gpu_worker(torchless):
    with worker(torchless, "gpu"):
        job = torchless.run(torchless.large, **QUICK, device="cuda")
    assert device(torchless, job) == "cuda"
    assert same_partition(torchless.read(f"jobs/{job}/labels")["labels"], stack.groups(LARGE)[1])
