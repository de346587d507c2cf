"""The largest inputs. The score is NMI, and the floor is one pass over the data in memory."""

from functools import partial

import numpy as np
import pyarrow.parquet as pq

from benchmarks.bench import Bench
from benchmarks.figures import Beside
from benchmarks.inputs import Labelled, communities, curved_mixture, customers, documents
from benchmarks.measuring import measure
from benchmarks.service import Service, service

RARE_SHARE = 0.005
CASES = {
    "auto, curved": (curved_mixture, 10_000_000),
    "auto, one cluster of 0.5%": (partial(curved_mixture, rare_share=RARE_SHARE), 1_000_000),
    "auto, graph": (communities, 1_000_000),
    "auto, customers": (customers, 2_000_000),
    **{f"{method}, documents": (documents, 100_000) for method in ("multinmf", "pvc")},
}


def run(bench: Bench) -> None:
    for case, (make, size) in CASES.items():
        if not bench.wants(case):
            continue
        with service(concurrency=1) as running:
            # The first size only loads the kernels.
            for n in (6_000, size // 10, size):
                dataset_id, data = _uploaded(running, make(n))
                floor = measure(lambda data=data: [view.sum() for view in data.views], repeats=1)
                data.views.clear()
                job = running.job(dataset_id, data, repeats=2, method=case.partition(",")[0])
                if "0.5%" in case and n == size:
                    _show_rare(running.labels(f"jobs/{job.value}"), data.labels == 0)
                if n > 6_000:
                    bench.figures.add(case, n, job, Beside("floor", "a sum of the data", floor))


def _uploaded(running: Service, made: Labelled | tuple) -> tuple[str, Labelled]:
    if isinstance(made, Labelled):
        return running.upload(made), made
    table, data = made
    pq.write_table(table, path := running.scratch / "table.parquet")
    return running.http.upload([path, *running.save(data)], {}), data


def _show_rare(labels: np.ndarray, rare: np.ndarray) -> None:
    found = labels == np.bincount(labels[rare]).argmax()
    print(f"The rare cluster: recall {found[rare].mean():.3f}, precision {rare[found].mean():.3f}")
