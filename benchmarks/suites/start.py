"""How long the command, the client and the service take to start, and what the first job pays."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.figures import Beside
from benchmarks.inputs import curved_mixture
from benchmarks.measuring import Measure, measure
from benchmarks.service import service
from tests import stack

FIRST_JOBS = [
    ("auto", 150),
    ("auto", 20_000),
    ("coreg-spectral", 2_000),
    ("multinmf", 2_000),
    ("dgcca", 2_000),
]


def run(bench: Bench) -> None:
    python = Beside("floor", "Python alone", _process(sys.executable, "-c", ""))
    bench.figures.add("viewfuse --help", 0, _process(stack.VIEWFUSE, "--help"), python)
    bench.figures.add("import viewfuse", 0, _process(sys.executable, "-c", "import viewfuse"), python)

    with service(concurrency=1) as running:
        # This builds the cache of compiled kernels.
        for method, n in FIRST_JOBS:
            running.api.run(running.upload(curved_mixture(n)), method=method, n_clusters=20)
        paths = running.save(curved_mixture(150, 3))
        alone = _process(stack.VIEWFUSE, "cluster", *paths, "-k", "3")
        bench.figures.add("viewfuse cluster, with no service running", 150, alone)
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        with stack.serve(Path(folder) / "data"):
            bench.figures.add("viewfuse serve, until ready", 0, Measure(time.perf_counter() - started))

    for method, n in FIRST_JOBS:
        if bench.wants(case := f"first job after start-up, {method}"):
            data = curved_mixture(n)
            with service(concurrency=1) as running:
                spec = {"method": method, "n_clusters": data.k}
                first, second = (
                    running.measure(lambda d=dataset, s=spec: running.http.fit(d, s), repeats=1)
                    for dataset in (running.upload(data), running.upload(data))
                )
            bench.figures.add(case, n, first, Beside("floor", "the second job", second))


def _process(*command: object) -> Measure:
    return Measure(measure(lambda: subprocess.check_output(command)).seconds)
