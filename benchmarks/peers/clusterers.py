"""What a Python user would run instead. Each time runs from the raw views to the labels, as Viewfuse's does."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from benchmarks.measuring import Measure
from benchmarks.peers.timing import at_best

Views = list[np.ndarray]
Clusterer = Callable[[Views, int], np.ndarray]

NEIGHBOURS = {"affinity": "nearest_neighbors"}


def cluster(peer: str, views: list[Any], presence: np.ndarray, k: int, timed: bool = True) -> Measure:
    """Its value is the labels, or the peer's error."""
    fit = PEERS[peer]()
    absent = np.nan if peer.startswith("imml") else 0

    def labels() -> np.ndarray:
        return np.asarray(fit([_prepared(*pair, absent) for pair in zip(views, presence.T, strict=True)], k))

    try:
        return at_best(labels) if timed else Measure(0, value=labels())
    except Exception as error:
        return Measure(0, value=repr(error)[:100])


def _prepared(view: Any, present: np.ndarray, absent: float) -> np.ndarray:
    """As a competent user would: z-scores, or TF-IDF and an SVD; then a total variance of 1."""
    rows = view if present.all() else view[present]
    if sp.issparse(rows):
        svd = TruncatedSVD(min(100, min(rows.shape) - 1), random_state=0)
        rows = normalize(svd.fit_transform(TfidfTransformer().fit_transform(abs(rows))))
    rows = rows - rows.mean(axis=0)
    variances = np.einsum("ij,ij->j", rows, rows) / len(rows)
    rows /= np.sqrt(variances.sum() if sp.issparse(view) else len(variances) * variances + 1e-12)
    if present.all():
        return rows
    whole = np.full((len(present), rows.shape[1]), absent, rows.dtype)
    whole[present] = rows
    return whole


def _estimator(path: str, given: Callable[[Views], Any] = list, **options: Any) -> Callable[[], Clusterer]:
    def load() -> Clusterer:
        module, name = path.rsplit(".", 1)
        estimator = getattr(import_module(module), name)
        return lambda views, k: estimator(k, random_state=0, **options).fit_predict(given(views))

    return load


def _faiss() -> Clusterer:
    faiss = import_module("faiss")

    def fit(views: Views, k: int) -> np.ndarray:
        joined = np.hstack(views, dtype=np.float32)
        kmeans = faiss.Kmeans(joined.shape[1], k, nredo=10, seed=0, min_points_per_centroid=1)
        kmeans.train(joined)
        return kmeans.assign(joined)[1]

    return fit


def _snfpy() -> Clusterer:
    snf = import_module("snf.compute")
    # snfpy passes a keyword that scikit-learn has dropped.
    snf.check_array = lambda array, **_: array

    def fit(views: Views, k: int) -> np.ndarray:
        fused = snf.snf(snf.make_affinity(views, normalize=False))
        return SpectralClustering(k, affinity="precomputed", random_state=0).fit_predict(fused)

    return fit


def _cca_zoo() -> Clusterer:
    mcca = import_module("cca_zoo.linear").MCCA

    def fit(views: Views, k: int) -> np.ndarray:
        scores = mcca(min(k - 1, *(view.shape[1] for view in views)), shrinkage=0.1).fit_transform(views)
        return KMeans(k, n_init=10, random_state=0).fit_predict(np.mean(scores, axis=0))

    return fit


def _frames(views: Views) -> list[pd.DataFrame]:
    return [pd.DataFrame(view, dtype=float) for view in views]


def _shifted(views: Views) -> Views:
    return [view - view.min(axis=0) for view in views]


# Each loads its library, which is not timed.
PEERS: dict[str, Callable[[], Clusterer]] = {
    "sklearn-kmeans": _estimator("sklearn.cluster.KMeans", np.hstack, n_init=10),
    "sklearn-spectral": _estimator("sklearn.cluster.SpectralClustering", np.hstack, **NEIGHBOURS),
    "faiss": _faiss,
    "mvlearn-kmeans": _estimator("mvlearn.cluster.MultiviewKMeans"),
    "mvlearn-cotrain": _estimator("mvlearn.cluster.MultiviewSpectralClustering", **NEIGHBOURS),
    "mvlearn-coreg": _estimator("mvlearn.cluster.MultiviewCoRegSpectralClustering", **NEIGHBOURS),
    "polyview-kmeans": _estimator("polyview.cluster.MultiViewKMeans"),
    "polyview-cotrain": _estimator("polyview.cluster.MultiViewCoTrainSpectralClustering", **NEIGHBOURS),
    "polyview-coreg": _estimator("polyview.cluster.MultiViewCoRegSpectralClustering", **NEIGHBOURS),
    "polyview-nmf": _estimator("polyview.cluster.MultiViewNMF", _shifted),
    "snfpy": _snfpy,
    "cca-zoo": _cca_zoo,
    "imml-nemo": _estimator("imml.cluster.NEMO", _frames),
    "imml-eeimvc": _estimator("imml.cluster.EEIMVC", _frames),
}
