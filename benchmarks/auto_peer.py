"""Runs one peer on saved views, in the peers' own interpreter: `python auto_peer.py PEER FOLDER K`.

The views get the preparation that a competent user would give them. The time is that of the fit alone.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import StandardScaler, normalize


def prepared(path: Path, present: np.ndarray) -> np.ndarray:
    """Total variance 1, with a row of NaN for a sample that lacks the view."""
    if path.suffix == ".npz":
        counts = TfidfTransformer().fit_transform(abs(sp.load_npz(path)[present]))
        rows = normalize(TruncatedSVD(min(100, min(counts.shape) - 1), random_state=0).fit_transform(counts))
        rows -= rows.mean(axis=0)
    else:
        rows = StandardScaler().fit_transform(np.load(path)[present])
    whole = np.full((len(present), rows.shape[1]), np.nan)
    whole[present] = rows / np.sqrt(rows.var(axis=0).sum())
    return whole


def main(peer: str, folder: Path, k: int) -> None:
    present = np.load(folder / "present.npy")
    views = [prepared(path, present[:, v]) for v, path in enumerate(sorted(folder.glob("view*")))]
    if peer == "KMeans":
        estimator, data = KMeans(k, n_init=10, random_state=0), np.nan_to_num(np.hstack(views), copy=False)
    else:
        import imml.cluster

        estimator, data = getattr(imml.cluster, peer)(k, random_state=0), [pd.DataFrame(v) for v in views]
    started = time.perf_counter()
    labels = estimator.fit_predict(data)
    np.savez(folder / "result.npz", labels=labels, seconds=time.perf_counter() - started)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
