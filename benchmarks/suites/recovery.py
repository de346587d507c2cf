"""How soon work stops when asked to, and resumes when a part of the service is killed."""

from typing import Any

import psutil

from benchmarks.bench import Bench
from benchmarks.inputs import curved_mixture
from benchmarks.measuring import Measure, seconds
from benchmarks.service import service
from tests.stack import alive, eventually

ROWS = 150


def run(bench: Bench) -> None:
    with service(concurrency=1) as running:
        api, dataset_id = running.api, running.upload(curved_mixture(ROWS, 3))

        def held(**spec: Any) -> tuple[str, psutil.Process]:
            """A suspended runner stands in for one inside a long native call."""
            api.run(dataset_id, n_clusters=3)
            runner = api.parts.runner()
            runner.suspend()
            return f"/v1/jobs/{api.started(api.submit(dataset_id, n_clusters=3, **spec))}", runner

        path, runner = held()
        waited = seconds(lambda: (api.post(f"{path}/cancel"), eventually(lambda: not alive(runner))))
        bench.figures.add("cancel, until a stuck runner is gone", ROWS, Measure(waited))
        path, runner = held(timeout_seconds=1)
        waited = seconds(lambda: eventually(lambda: not alive(runner))) - 1
        bench.figures.add("timeout, until a stuck runner is gone", ROWS, Measure(waited))
        for part in ("runner", "worker", "api", "redis"):
            path, runner = held()
            getattr(api.parts, part)().kill()
            if part in ("api", "redis"):
                runner.resume()
            waited = seconds(
                lambda path=path: eventually(lambda: api.get(path).json()["status"] == "succeeded")
            )
            bench.figures.add(f"kill -9 of the {part}, until its job has succeeded", ROWS, Measure(waited))
