"""Stores a little of everything, and archives the data directory with what the service said of it.

Run `python -m tests.formats.freeze` once for each new format version. An archive never changes afterwards.
"""

import json
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import redis

from tests import stack
from tests.engine.datasets.files import csv
from tests.stack import WAIT, body, eventually
from viewfuse_service.launch import embedded_redis
from viewfuse_store.record import FORMAT_VERSION
from viewfuse_store.settings import Settings

N, NEW, K = 45, 9, 3
SMALL_NETWORK = {"hidden": [16], "dimensions": 4}
# Settings that store a kind of model or step that the defaults do not.
VARIANTS = [
    {"method": "concat-kmeans", "prepare": {"a": "none", "b": "z-scores"}},
    {"method": "auto", "prepare": {"a": "unit-variance"}},
    {"method": "multinmf", "params": {"negatives": "split"}},
    {"method": "cp", "params": {"tensor": "features"}},
]


def arrays(rows):
    views, _ = stack.groups(N + NEW, K)
    return {"views": {name: view[rows].tolist() for name, view in views.items()}}


def business(rows):
    """Every type of column, a long table, a thin graph, and a wide view that some samples lack."""
    rng, people, orders, sensors = np.random.default_rng(rows.start), [], [], []
    for i in rows:
        group, name = i % K, f"{i:03}"
        note = " ".join(f"{'abc'[group]}word{word}" for word in rng.integers(20, size=6))
        spend = "" if i % 11 == 5 else round(10 ** (1 + group + rng.random() / 3), 2)
        plan, joined = ("free", "plus", "pro")[group], f"202{group}-0{1 + i % 9}-15"
        people.append([name, spend, 20 * group + i % 4, plan, i % 2 == 0, joined, note, "NS"[i % 2], group])
        orders += [[name, f"item{5 * group + item}", 1 + item] for item in rng.integers(5, size=4)]
        sensors.append(
            [name, *((i % 7 > 0) * (1 + 5 * (np.arange(30) % K == group) + rng.random(30))).round(3)]
        )
    tables = {
        "people": [["id", "spend", "visits", "plan", "mail", "joined", "note", "region", "segment"], *people],
        "orders": [["id", "product", "amount"], *orders],
        "calls": [
            ["source", "target"],
            *([f"{i:03}", f"{(i + K * j) % N:03}"] for i in rows for j in (1, 2)),
        ],
        "sensors": [["id", *(f"s{j}" for j in range(30))], *sensors],
    }
    return {name: (f"{name}.csv", csv(table)) for name, table in tables.items()}


BUSINESS_OPTIONS = {
    "name": "customers",
    "population": "people",
    "views": {
        "people": {"reference_column": "segment", "describe_columns": ["region"]},
        "orders": {"pivot": {"column": "product", "value": "amount"}},
    },
}


def store_everything(api):
    """Gives the paths to read, and the requests to predict."""
    plain = body(api.post("/v1/datasets", json=arrays(slice(N))), 201)["id"]
    customers = api.upload(business(range(N)), **BUSINESS_OPTIONS)
    views, _ = stack.groups(N, K)
    unmapped = api.upload(views, links=[{"views": ["a", "b"], "table": [[i, i + K] for i in range(9)]}])
    cut = body(
        api.post(f"/v1/datasets/{customers}/construct-views", json={"view": "sensors"}, headers=WAIT), 201
    )["id"]
    # Large enough for a file of its own.
    large = api.upload({"a": np.tile(np.eye(K, 3_000, dtype=np.float32) + 1, (30, 1))})

    specs = []
    for method in api.read("methods")["items"]:
        fields = method["params_schema"]["properties"]
        params = {name: value for name, value in SMALL_NETWORK.items() if "hidden" in fields}
        k = None if method["capabilities"]["n_clusters"] == "finds" else K
        specs.append({"method": method["id"], "params": params, "n_clusters": k})
    jobs = [api.run(plain, **{"n_clusters": K} | spec) for spec in specs + VARIANTS]
    named = api.run(customers, n_clusters=K, name="segments")
    on_cut = api.run(cut, n_clusters=K)
    linked = api.run(unmapped, method="cmvnmf", n_clusters=K)
    bulk = body(api.post(f"/v1/jobs/{jobs[0]}/predict", json={"dataset_id": plain}, headers=WAIT), 201)["id"]
    grid = {"dataset_id": plain, "methods": ["auto", "mse"], "n_clusters": [2, K]}
    sweep = body(api.post("/v1/sweeps", json=grid, headers=WAIT), 201)["id"]
    cancelled = api.submit_endless()
    api.post(f"/v1/jobs/{cancelled}/cancel")
    eventually(lambda: api.delete(f"/v1/datasets/{api.ended(cancelled)['dataset_id']}").is_success)

    paths = [f"datasets/{dataset}" for dataset in (plain, customers, unmapped, cut, large)]
    paths += [f"sweeps/{sweep}{part}" for part in ("", "/table", "/labels")]
    paths += [f"jobs/{cancelled}", f"jobs/{linked}/labels?view=b"]
    paths += [
        f"jobs/{named}/{part}" for part in ("result", "clusters", "stability", "comparison", "embedding")
    ]
    paths += [f"jobs/{named}/report?format=json"]
    for job in (*jobs, named, on_cut, linked, bulk):
        paths += [
            f"jobs/{job}{part}"
            for part in ("", "/labels", "/weights", "/convergence", "/result?scores=false")
        ]
        paths += [
            f"jobs/{job}/outputs/{output['name']}" for output in api.read(f"jobs/{job}/outputs")["items"]
        ]
    new = {job: {"json": arrays(slice(N, None))} for job in jobs}
    return paths, new | {job: {"files": business(range(N, N + NEW))} for job in (named, on_cut)}


def freeze(folder):
    key = stack.run_command("keys", "add", "analytics", "--data-dir", folder).stdout.strip()
    with stack.serve(folder, key) as api:
        paths, new = store_everything(api)
        replies = {path: body(api.get(f"/v1/{path}", headers=WAIT)) for path in paths}
        placed = {job: api.post(f"/v1/jobs/{job}/predict", **request) for job, request in new.items()}
        predictions = [
            {"job": job, "request": new[job], "labels": body(reply)["labels"]}
            for job, reply in placed.items()
            if reply.json().get("code") != "cannot_predict"
        ]
        server = redis.Redis.from_url(embedded_redis.running_url(folder))
        eventually(lambda: not server.exists("vf:garbage", "vf:expiry"))
    compact(folder)
    (folder / "expected.json").write_text(
        json.dumps({"key": key, "replies": replies, "predictions": predictions})
    )


def compact(folder):
    """Leaves what Redis holds, without the history of commands that led to it."""
    with embedded_redis.provided(Settings(data_dir=folder)) as (settings, _):
        server = redis.Redis.from_url(settings.redis_url)
        server.bgrewriteaof()
        eventually(lambda: not server.info("persistence")["aof_rewrite_in_progress"])


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "data"
        freeze(folder)
        (folder / "redis" / "redis.log").unlink()
        with tarfile.open(Path(__file__).with_name(f"version-{FORMAT_VERSION}.tar.xz"), "x:xz") as archive:
            for name in ("redis", "files", "expected.json"):
                archive.add(folder / name, name, filter=anonymous)
