from sklearn.datasets import load_digits
from sklearn.metrics import normalized_mutual_info_score

from tests.engine.support import fit
from viewfuse_engine.datasets.example import write_views
from viewfuse_engine.datasets.ingest import Part, ingest
from viewfuse_engine.datasets.options import DatasetOptions, Limits


def test_a_tight_clump_within_a_class_does_not_cost_a_whole_class(tmp_path):
    limits = Limits(max_unpacked_bytes=10**8, max_rows=10**4, max_columns=10**3, max_views=3)
    parts = [Part("file", path.name, path) for path in write_views(tmp_path)]
    labels = fit(ingest(parts, DatasetOptions(), limits).dataset.views, n_clusters=10).labels
    assert normalized_mutual_info_score(load_digits().target, labels) > 0.84
