import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn import metrics

from viewfuse_engine.analysis.partitions import reference_scores
from viewfuse_engine.datasets.dataset import Reference


def scored(labels, truth):
    return reference_scores(np.asarray(labels), Reference(np.asarray(truth), []))


@pytest.mark.parametrize(("k", "classes"), [(1, 1), (1, 4), (3, 3), (7, 4), (4, 9), (150, 190)])
def test_reference_scores_agree_with_scikit_learn(k, classes):
    rng = np.random.default_rng(k)
    truth = rng.integers(classes, size=400)
    labels = 2 * np.where(rng.random(400) < 0.6, truth % k, rng.integers(k, size=400))
    table = metrics.cluster.contingency_matrix(labels, truth)
    assert scored(labels, truth).model_dump() == pytest.approx(
        {
            "accuracy": table[linear_sum_assignment(-table)].sum() / 400,
            "nmi": metrics.normalized_mutual_info_score(truth, labels),
            "ari": metrics.adjusted_rand_score(truth, labels),
            "purity": table.max(axis=1).sum() / 400,
        }
    )


def test_noise_is_wrong_and_unlabelled_samples_do_not_count():
    scores = scored([0, 0, -1, -1, 1, 0], [0, 0, 1, 1, -1, -1])
    assert (scores.accuracy, scores.purity) == (0.5, 0.5)
    assert scored([-1, -1], [0, 1]).accuracy == 0
    assert scored([0, 1], [-1, -1]) is None
