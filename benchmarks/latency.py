"""How long the service takes to start, to answer small requests, and to stop or resume work."""

import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np

from benchmarks.harness import WAIT, Api, Labelled, service, timed_job, upload
from tests.stack import VIEWFUSE, alive, body, eventually, groups
from viewfuse import Client


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def show(name: str, times: list[float]) -> None:
    median, high = np.percentile(times, [50, 95]) * 1000
    print(
        f"{name:58}{median:9.1f} ms" + (f"  (p95 {high:.1f}, n={len(times)})" if len(times) > 1 else ""),
        flush=True,
    )


def labelled(n: int, seed: int = 0) -> Labelled:
    views, truth = groups(n, widths=(10, 20), seed=seed)
    return Labelled("groups", list(views.values()), ["features"] * 2, truth)


def small_requests(api: Api) -> None:
    runs = [timed_job(api, upload(api, labelled(150, seed)), n_clusters=3) for seed in range(31)]
    show("first 150-row job after start-up", [runs[0].seconds])
    show("150-row job, submit to labels, on a fresh dataset", [run.seconds for run in runs[1:]])
    engine = [api.read(f"jobs/{run.job_id}/result")["timings"] for run in runs[1:]]
    show("  of which the engine", [timings["prepare"] + timings["fit"] for timings in engine])
    with Client(api.url) as client:
        views = groups(150)[0]
        show(
            "  with its upload, through the client",
            [seconds(lambda: client.cluster(views, 3).labels) for _ in range(20)],
        )

    data = labelled(5000)
    model = timed_job(api, upload(api, data), n_clusters=3).job_id
    row = {"views": {f"v{number}": view[:1].tolist() for number, view in enumerate(data.views)}}

    def predicts() -> list[float]:
        return [seconds(lambda: body(api.post(f"/v1/jobs/{model}/predict", json=row))) for _ in range(201)][
            1:
        ]

    show("predict one row", predicts())
    fits = [api.submit_endless() for worker in api.read("workers")["items"] if worker["queue"] == "cpu"]
    show("predict one row while fits use every core", predicts())
    for job in fits:
        api.delete(f"/v1/jobs/{job}")

    million = upload(api, labelled(1_000_000))
    started = time.perf_counter()
    job = body(api.post(f"/v1/jobs/{model}/predict", json={"dataset_id": million}, headers=WAIT), 201)["id"]
    show("predict a million rows by dataset id", [time.perf_counter() - started])
    for name in ("json", "csv", "parquet"):
        path = f"/v1/jobs/{job}/labels?format={name}"
        show(
            f"download a million labels as {name}",
            [seconds(lambda path=path: api.get(path).raise_for_status()) for _ in range(3)],
        )


def stopping_and_resuming(api: Api) -> None:
    """A suspended runner stands in for one inside a long native call."""
    dataset = upload(api, labelled(150))

    def held(**spec: float) -> tuple[str, object]:
        api.run(dataset, n_clusters=3)
        runner = api.parts.runner()
        runner.suspend()
        return api.started(api.submit(dataset, n_clusters=3, **spec)), runner

    job, runner = held()
    show(
        "cancel, until a stuck runner is gone",
        [seconds(lambda: (api.post(f"/v1/jobs/{job}/cancel"), eventually(lambda: not alive(runner))))],
    )
    job, runner = held(timeout_seconds=1)
    show(
        "timeout, until a stuck runner is gone", [seconds(lambda: eventually(lambda: not alive(runner))) - 1]
    )
    for part in ("runner", "worker", "api", "redis"):
        job, runner = held()
        getattr(api.parts, part)().kill()
        if part in ("api", "redis"):
            runner.resume()
        path = f"/v1/jobs/{job}"
        waited = seconds(lambda path=path: eventually(lambda: api.get(path).json()["status"] == "succeeded"))
        show(f"kill -9 of the {part}, until its job has succeeded", [waited])


def main() -> None:
    for name, command in (
        ("viewfuse --help", [VIEWFUSE, "--help"]),
        ("import viewfuse", [sys.executable, "-c", "import viewfuse"]),
    ):
        show(name, [seconds(lambda command=command: subprocess.check_output(command)) for _ in range(5)])
    with service():  # so that the compiled code is cached
        pass
    started = time.perf_counter()
    with service() as api:
        show("viewfuse serve, until ready", [time.perf_counter() - started])
        small_requests(api)
    with service(concurrency=1) as api:
        stopping_and_resuming(api)


if __name__ == "__main__":
    main()
