"""Cluster the handwritten digits that scikit-learn ships, described in three ways.

The data is the UCI set "Optical Recognition of Handwritten Digits", by E. Alpaydin and C. Kaynak.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits


def views() -> dict[str, np.ndarray]:
    images = load_digits().images
    slopes = np.abs(np.stack(np.gradient(images, axis=(1, 2)), axis=1))
    return {
        "pixels": images.reshape(-1, 64),
        "profiles": np.hstack([images.sum(axis=1), images.sum(axis=2)]),
        "edges": slopes.reshape(-1, 128),
    }


def write_views(folder: Path) -> list[Path]:
    for name, view in views().items():
        np.savetxt(folder / f"{name}.csv", view, delimiter=",", fmt="%g")
    return [folder / f"{name}.csv" for name in views()]


if __name__ == "__main__":
    if len(sys.argv) > 1:  # only write the files, into the folder given
        write_views(Path(sys.argv[1]))
        sys.exit()
    with tempfile.TemporaryDirectory() as scratch:
        command = [
            Path(sys.executable).with_name("viewfuse"),
            "cluster",
            *write_views(Path(scratch)),
            "-k",
            "10",
        ]
        sys.exit(subprocess.call(command))
