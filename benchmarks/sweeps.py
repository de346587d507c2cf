"""How good a sweep's label-free pick is, and how a sweep's time falls with a second worker.

python -m benchmarks.sweeps pick DATA_FOLDER
python -m benchmarks.sweeps workers DATA_FOLDER
"""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.harness import WAIT, Api, Labelled, load, nmi, service, upload
from tests.stack import body

METHODS = [
    *("auto", "concat-kmeans", "weighted-kmeans", "rmkmc", "co-em"),
    *("average-graph", "concat-spectral", "coreg-spectral", "mse", "cca"),
]
COLUMNS = ("pick", "median", "best", "consensus", "auto")


def sweep(api: Api, dataset_id: str, **grid: object) -> dict:
    request = {"dataset_id": dataset_id, "methods": METHODS, **grid}
    found = body(api.post("/v1/sweeps", json=request, headers=WAIT), 201)
    assert found["status"] == "succeeded", found
    return found


def quality(api: Api, data: Labelled, found: dict) -> np.ndarray:
    """NMI and ARI, by `COLUMNS`. `auto` is its best-ranked candidate. The service never has the labels."""

    def scored(path: str) -> tuple[float, float]:
        reply = api.read(f"{path}/labels")
        truth = data.labels[np.array(reply["ids"], int)]
        return nmi(truth, reply["labels"]), adjusted_rand_score(truth, reply["labels"])

    rows = api.read(f"sweeps/{found['id']}/table", by="candidate")["items"]
    rows = [row for row in rows if row["status"] == "succeeded"]
    each = np.array([scored(f"jobs/{row['job_id']}") for row in rows])
    agreed, auto = scored(f"sweeps/{found['id']}"), each[[row["method"] for row in rows].index("auto")]
    return np.array([each[0], np.median(each, axis=0), each.max(axis=0), agreed, auto]).T


def pick(paths: list[Path]) -> None:
    results: dict[str, list[np.ndarray]] = {"k given": [], "k swept": []}
    print(f"{'NMI':26}" + "".join(f"{name:>10}" for name in COLUMNS) * 2)
    with service(cores=1, concurrency=1) as api:
        for data in map(load, paths):
            dataset_id = upload(api, data)
            swept = [max(2, round(factor * data.k)) for factor in (0.6, 1, 1.5, 2)]
            for rows, counts in zip(results.values(), ([data.k], swept), strict=True):
                rows.append(quality(api, data, sweep(api, dataset_id, n_clusters=counts)))
            print(f"{data.name:26}" + "".join(f"{x:10.3f}" for rows in results.values() for x in rows[-1][0]))
    for name, rows in results.items():
        for measure, table in zip(("NMI", "ARI"), np.swapaxes(rows, 0, 1), strict=True):
            means = ", ".join(f"{what} {x:.3f}" for what, x in zip(COLUMNS, table.mean(axis=0), strict=True))
            above, below = (table[:, 0] > table[:, 1]).sum(), (table[:, 0] < table[:, 1]).sum()
            print(f"{name}, mean {measure}: {means}; pick above the median on {above}, below on {below}")


def workers(paths: list[Path], repeats: int = 3) -> None:
    """From submitting a sweep of 120 jobs to its end, on freshly uploaded data."""
    seconds: dict[str, list[float]] = {path.stem: [] for path in paths}
    for count in (1, 2):
        with service(cores=1, concurrency=count) as api:
            for data in map(load, paths):
                times = []
                # The first round loads each method's kernels, and is not counted.
                for _ in range(1 + repeats):
                    dataset_id, started = upload(api, data), time.perf_counter()
                    sweep(api, dataset_id, n_clusters=[data.k, data.k + 1, data.k + 2], seeds=[0, 1, 2, 3])
                    times.append(time.perf_counter() - started)
                seconds[data.name].append(float(np.median(times[1:])))
    for name, (one, two) in seconds.items():
        print(f"{name}: one worker {one:.2f} s, two {two:.2f} s, {one / two:.2f} times as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["pick", "workers"])
    parser.add_argument("data", type=Path, help="a folder of labelled .npz data sets")
    parser.add_argument(
        "--sets", help="names, separated by commas; by default all, or `handwritten` for workers"
    )
    args = parser.parse_args()
    names = args.sets or ("handwritten" if args.what == "workers" else None)
    paths = (
        [args.data / f"{name}.npz" for name in names.split(",")] if names else sorted(args.data.glob("*.npz"))
    )
    (pick if args.what == "pick" else workers)(paths)


if __name__ == "__main__":
    main()
