"""Runs polyview's MultiViewNMF on saved dense views, in the peers' own interpreter.

`python factorization_peer.py FOLDER K`. Each view gets z-scores, a total variance of 1 and a shift to be
non-negative. The time is that of the fit alone.
"""

import sys
import time
from pathlib import Path

import numpy as np
from polyview.cluster import MultiViewNMF
from sklearn.preprocessing import scale


def main(folder: Path, k: int) -> None:
    views = [scale(view.astype(np.float64)) for view in np.load(folder / "views.npz").values()]
    views = [(view - view.min(axis=0)) / np.sqrt(view.var(axis=0).sum()) for view in views]
    started, cpu = time.perf_counter(), time.process_time()
    labels = MultiViewNMF(k, random_state=0).fit_predict(views)
    seconds = time.perf_counter() - started, time.process_time() - cpu
    np.savez(folder / "result.npz", labels=labels, seconds=seconds)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
