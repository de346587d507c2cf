"""Segment customers from three CSV exports, explain the segments, then label new customers each night.

Start the service, then run `python examples/segmentation.py FOLDER`. The exports are synthetic, and are
written to FOLDER.
"""

import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from viewfuse import Client

MODEL = "customer-segments"
OPTIONS = {
    "id_column": "customer_id",
    "population": "customers",
    "views": {
        "customers": {"describe_columns": ["churned"]},
        "orders": {"pivot": {"column": "product", "value": "quantity"}},
        "tickets": {"aggregate": True, "types": {"text": "text"}},
    },
}
HABITS = [
    ("basic", 20, ["noodles", "cola", "crisps"], ["student discount code", "discount not applied"]),
    ("family", 90, ["nappies", "milk", "cereal"], ["delivery slot missed", "change delivery slot"]),
    ("business", 400, ["paper", "coffee", "toner"], ["invoice needs tax number", "copy of invoice"]),
]


def write_exports(folder: Path, first_id: int, count: int) -> list[Path]:
    rng = np.random.default_rng(first_id)
    tables: dict[str, list[dict[str, object]]] = {"customers": [], "orders": [], "tickets": []}
    for number in range(first_id, first_id + count):
        key = {"customer_id": f"{number:05}"}
        plan, spend, products, complaints = HABITS[rng.choice(3, p=[0.5, 0.3, 0.2])]
        facts = {
            "plan": plan,
            "monthly_spend": round(spend * rng.lognormal(0, 0.3), 2),
            "churned": rng.random() < 5 / spend,
        }
        tables["customers"].append(key | facts)
        for product in rng.choice([*products, "bread", "soap"], rng.integers(3, 9)):
            tables["orders"].append(key | {"product": product, "quantity": rng.integers(1, 4)})
        tables["tickets"] += [key | {"text": text} for text in rng.choice(complaints, rng.integers(0, 3))]
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in tables.items():
        pd.DataFrame(rows).to_csv(folder / f"{name}.csv", index=False)
    return [folder / f"{name}.csv" for name in tables]


def fit(client: Client, exports: list[Path], labels: Path) -> None:
    job = client.cluster(exports, n_clusters=3, options=OPTIONS, name=MODEL)
    print("View weights:", {view: round(share, 2) for view, share in job.weights.items()})
    for cluster in job.get("clusters")["clusters"]:
        marks = [feature["name"] for view in cluster["views"].values() for feature in view["features"][:2]]
        print(f"Segment {cluster['cluster']}: {cluster['size']} customers, set apart by {', '.join(marks)}")
    labels.write_bytes(job.download("labels", "parquet"))


def nightly(client: Client, exports: list[Path]) -> None:
    """It needs no options: the new files are read as the fit's were."""
    placed = client.latest(MODEL).predict(exports)
    print("New customers by segment:", np.bincount(placed.labels).tolist())
    for warning in placed.warnings:
        print("Drift:", warning)


def report(labels: Path, customers: Path) -> None:
    print(pd.read_parquet(labels).head(3))
    query = """
        SELECT label, mode(plan) AS plan, round(avg(monthly_spend)) AS spend
        FROM read_parquet($labels) JOIN read_csv($customers, types = {'customer_id': 'VARCHAR'}) ON id = customer_id
        GROUP BY label ORDER BY label
    """
    print(duckdb.execute(query, {"labels": str(labels), "customers": str(customers)}).df())


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else sys.exit(__doc__))
    with Client() as client:
        fit(client, write_exports(folder / "history", 1, 900), folder / "labels.parquet")
        report(folder / "labels.parquet", folder / "history" / "customers.csv")
        nightly(client, write_exports(folder / "today", 901, 100))
