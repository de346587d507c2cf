"""Runs the real service for a test: Redis, workers and API as processes."""

import io
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import psutil

VIEWFUSE = str(Path(sys.executable).with_name("viewfuse"))
WAIT = {"Prefer": "wait=120"}
# On noise, this keeps gaining a little for minutes.
ENDLESS = {
    "method": "multinmf",
    "n_clusters": 50,
    "params": {"loss": "kl", "n_init": 1, "max_iter": 10_000, "tol": 0},
}


def eventually(check, seconds=120):
    """Gives the first true value of `check()`. The time allows for a busy machine; it is no speed limit."""
    deadline = time.monotonic() + seconds
    while True:
        with suppress(httpx.TransportError):
            if value := check():
                return value
        assert time.monotonic() < deadline, f"never true: {check}"
        time.sleep(0.05)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def environment(**settings):
    clean = {name: value for name, value in os.environ.items() if not name.startswith("VIEWFUSE_")}
    return clean | {f"VIEWFUSE_{name.upper()}": str(value) for name, value in settings.items()}


def stop(process):
    with suppress(psutil.NoSuchProcess):
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.resume()
    process.terminate()
    process.wait(60)


class Api(httpx.Client):
    def __init__(self, url, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(base_url=url, headers=headers, timeout=150, trust_env=False)
        self.url = url

    def ready(self):
        eventually(lambda: self.get("/readyz").is_success)
        return self

    def read(self, path, **params):
        return body(self.get(f"/v1/{path}", params=params))

    def upload(self, views, /, **options):
        """`views` are arrays, or (filename, content) pairs, by name. Gives the dataset's id."""
        files = {
            name: npy(name, view) if isinstance(view, np.ndarray) else view for name, view in views.items()
        }
        reply = self.post("/v1/datasets", files=files, data={"options": json.dumps(options)}, headers=WAIT)
        return body(reply, 201)["id"]

    def submit(self, dataset_id, **spec):
        return body(self.post("/v1/jobs", json={"dataset_id": dataset_id, **spec}), 201)["id"]

    def started(self, job_id, attempt=1):
        def running():
            job = self.get(f"/v1/jobs/{job_id}").json()
            return job["status"] == "running" and job["attempts"] == attempt

        eventually(running)
        return job_id

    def submit_endless(self, **spec):
        """A job that keeps iterating for minutes."""
        noise = np.random.default_rng(0).standard_normal((20_000, 8))
        dataset = self.upload({"a": noise, "b": noise[::-1]})
        return self.started(self.submit(dataset, **ENDLESS, **spec))

    def ended(self, job_id):
        return body(self.get(f"/v1/jobs/{job_id}", headers=WAIT))

    def run(self, dataset_id, **spec):
        """Gives the id of a job that has succeeded."""
        job = self.ended(self.submit(dataset_id, **spec))
        assert job["status"] == "succeeded", job
        return job["id"]


class Processes:
    """Finds the parts of a running `viewfuse serve` or `viewfuse worker`."""

    def __init__(self, process):
        self._parent = psutil.Process(process.pid)

    def all(self):
        return [child for child in self._parent.children(recursive=True) if alive(child)]

    def redis(self):
        return self._find(lambda child: child.name().endswith("-server"))

    def api(self):
        return self._find(lambda child: "viewfuse_service.server" in child.cmdline())

    def worker(self, queue="cpu"):
        return self._find(
            lambda child: (
                child.ppid() == self._parent.pid and child.cmdline()[3:5] == ["viewfuse_worker", queue]
            )
        )

    def runner(self, queue="cpu"):
        return self._find(lambda child: child.cmdline()[3:5] == ["viewfuse_worker.runner", queue])

    def _find(self, matches):
        def look():
            with suppress(psutil.Error):
                return next(filter(matches, self.all()), None)

        return eventually(look)


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def run_command(*arguments, cwd=None, **settings):
    command = [VIEWFUSE, *map(str, arguments)]
    return subprocess.run(
        command, env=environment(**settings), cwd=cwd, capture_output=True, text=True, timeout=300
    )


def body(reply, status=200):
    assert reply.status_code == status, f"{reply.status_code} {reply.text[:600]}"
    return reply.json()


def problem(reply, status, code):
    assert reply.headers["content-type"] == "application/problem+json", reply.text[:600]
    document = body(reply, status)
    assert (document["status"], document["code"]) == (status, code), document
    return document


def npy(name, array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return f"{name}.npy", buffer.getvalue()


def groups(n=60, k=3, widths=(5, 5), seed=0):
    """Well-separated groups: (arrays by view name, true labels)."""
    rng = np.random.default_rng(seed)
    truth = np.arange(n) % k
    arrays = [4 * rng.standard_normal((k, d))[truth] + 0.3 * rng.standard_normal((n, d)) for d in widths]
    return dict(zip("abcdef", arrays, strict=False)), truth


def same_partition(first, second):
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))


@contextmanager
def serve(data_dir, key=None, log=None, **settings):
    """`viewfuse serve`. Gives a client that also has its `process`, `parts`, `log` and `data_dir`."""
    port, log = free_port(), log or Path(f"{data_dir}.log")
    command = [VIEWFUSE, "serve", "--port", str(port), "--data-dir", str(data_dir)]
    with log.open("a") as output:
        process = subprocess.Popen(command, env=environment(**settings), stdout=output, stderr=output)
    try:
        with Api(f"http://127.0.0.1:{port}", key) as api:
            api.process, api.log, api.data_dir = process, log, Path(data_dir)
            api.parts = Processes(process)
            eventually(lambda: process.poll() is not None or api.get("/readyz").is_success)
            assert process.poll() is None, log.read_text()
            yield api
    finally:
        stop(process)
