"""The example: the handwritten digits that scikit-learn ships, described in three ways.

The data is the UCI set "Optical Recognition of Handwritten Digits", by E. Alpaydin and C. Kaynak.
"""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

from viewfuse_engine.datasets.options import DatasetOptions

SIDE = range(1, 9)


def write_views(folder: Path) -> list[Path]:
    """A CSV file a view."""
    images = load_digits().images
    cells = [f"row {row} col {column}" for row in SIDE for column in SIDE]
    views = {
        "pixels": (images, cells),
        "profiles": (
            np.hstack([images.sum(axis=2), images.sum(axis=1)]),
            [f"ink in {line} {number}" for line in ("row", "col") for number in SIDE],
        ),
        "edges": (
            np.abs(np.stack(np.gradient(images, axis=(1, 2)), axis=1)),
            [f"slope {way} at {cell}" for way in ("down", "across") for cell in cells],
        ),
    }
    for name, (values, columns) in views.items():
        rows = values.reshape(len(images), -1)
        # No digit has ink in three of the pixels.
        inked = rows.any(axis=0)
        header = ",".join(np.array(columns)[inked])
        np.savetxt(folder / f"{name}.csv", rows[:, inked], "%g", ",", header=header, comments="")
    return [folder / f"{name}.csv" for name in views]


def options() -> DatasetOptions:
    return DatasetOptions(name="Handwritten digits", reference=load_digits().target.tolist())
