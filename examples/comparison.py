"""Compare methods on the digits as a paper would: mean and deviation of each score over seeds.

Start the service, then run `python examples/comparison.py`.
"""

import tempfile
from pathlib import Path

from sklearn.datasets import load_digits

from viewfuse import Client
from viewfuse_engine.datasets.example import write_views

METHODS = ["auto", "concat-kmeans", "rmkmc", "coreg-spectral", "amgl"]

if __name__ == "__main__":
    with Client() as client, tempfile.TemporaryDirectory() as folder:
        # The known digits only score the results; no fit sees them.
        dataset = client.upload(write_views(Path(folder)), reference=load_digits().target.tolist())
        sweep = client.sweep(dataset, methods=METHODS, n_clusters=[10], seeds=[0, 1, 2])
        print(sweep.leaderboard.to_pandas().dropna(axis=1, how="all").round(3).to_string(index=False))
