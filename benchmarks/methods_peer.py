"""Runs one peer on saved views, in the peers' own interpreter: `python methods_peer.py PEER FOLDER K`.

The time is that of the fit alone, on prepared views. Only faiss's includes its preparation, which is most of it.
"""

import sys
import time
import warnings
from importlib import import_module
from pathlib import Path

import numpy as np
from auto_peer import prepared
from sklearn.cluster import SpectralClustering

NEIGHBOURS = {"affinity": "nearest_neighbors"}
ESTIMATORS = {
    "mvlearn-cotrain": ("mvlearn.cluster", "MultiviewSpectralClustering", NEIGHBOURS),
    "mvlearn-coreg": ("mvlearn.cluster", "MultiviewCoRegSpectralClustering", NEIGHBOURS),
    "mvlearn-kmeans": ("mvlearn.cluster", "MultiviewKMeans", {}),
    "polyview-kmeans": ("polyview.cluster", "MultiViewKMeans", {}),
}


def snfpy(k: int):
    snf = import_module("snf.compute")
    # snfpy passes a keyword that scikit-learn has dropped.
    snf.check_array = lambda array, **_: array
    cut = SpectralClustering(k, affinity="precomputed", random_state=0)
    return lambda views: cut.fit_predict(snf.snf(snf.make_affinity(views, normalize=False)))


def faiss_kmeans(k: int):
    faiss = import_module("faiss")

    def fit(views: list[np.ndarray]) -> np.ndarray:
        joined = np.hstack(views)
        joined -= joined.mean(axis=0)
        widths = np.concatenate([np.full(view.shape[1], view.shape[1], np.float32) for view in views])
        joined /= np.sqrt(widths * np.einsum("ij,ij->j", joined, joined) / len(joined))
        kmeans = faiss.Kmeans(joined.shape[1], k, nredo=10, seed=0)
        kmeans.train(joined)
        return kmeans.assign(joined)[1]

    return fit


def main(peer: str, folder: Path, k: int) -> None:
    paths = sorted(folder.glob("view*"))
    if peer == "faiss":
        fit, views = faiss_kmeans(k), [np.load(path) for path in paths]
    else:
        present = np.load(folder / "present.npy")
        views = [np.nan_to_num(prepared(path, present[:, v])) for v, path in enumerate(paths)]
        if peer == "snfpy":
            fit = snfpy(k)
        else:
            module, name, options = ESTIMATORS[peer]
            fit = getattr(import_module(module), name)(k, random_state=0, **options).fit_predict
    started = time.perf_counter()
    labels = fit(views)
    np.savez(folder / "result.npz", labels=labels, seconds=time.perf_counter() - started)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
