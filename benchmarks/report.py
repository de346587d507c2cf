"""The size of a large job's report, and the time to its first and its second download.

python -m benchmarks.report [ROWS]
"""

import sys
import time

from benchmarks import harness
from benchmarks.auto_synthetic import curved_mixture

METHODS = ("auto", "concat-kmeans")


def cpu_seconds(api: harness.Api) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in api.parts.all())


def download(api: harness.Api, job_id: str) -> tuple[int, float, float]:
    """Bytes, seconds, and the CPU seconds of the whole service."""
    started, cpu = time.perf_counter(), cpu_seconds(api)
    reply = api.get(f"/v1/jobs/{job_id}/report", headers=harness.WAIT).raise_for_status()
    return len(reply.content), time.perf_counter() - started, cpu_seconds(api) - cpu


def main(n: int) -> None:
    data = curved_mixture(n)
    print("| Method | Rows | Size | First | CPU | Again | Map neighbours in the same cluster |")
    print("|---|---|---|---|---|---|---|")
    for method in METHODS:
        # A service each, so that no report finds its data loaded and prepared by an earlier one.
        with harness.service() as api:
            job_id = api.run(harness.upload(api, data), method=method, n_clusters=data.k)
            size, first, cpu = download(api, job_id)
            again = download(api, job_id)[1]
            report = api.read(f"jobs/{job_id}/report", format="json")
            assert not report["missing"], report["missing"]
            times = f"{first:.2f} s | {cpu:.2f} s | {again:.3f} s"
            print(f"| {method} | {n:,} | {size / 1e6:.2f} MB | {times} | {report['map']['separation']:.1%} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
