import numpy as np
import pyarrow as pa
import pytest

from tests.engine.support import fit, planted
from viewfuse_engine.analysis.alignment import Earlier, align
from viewfuse_engine.errors import InputError
from viewfuse_engine.monitor import Monitor

IDS = pa.array([f"s{i}" for i in range(60)])


def aligned(earlier_ids, earlier_labels, next_number):
    views, truth = planted()
    earlier = Earlier.shared_with(IDS, earlier_ids, np.asarray(earlier_labels), next_number)
    return align(fit(views, "concat-kmeans"), earlier), views, truth


def test_numbers_follow_the_shared_ids_and_predict_gives_them_too():
    order = np.random.default_rng(0).permutation(60)[:40]
    before = np.array([2, 0, 1])[order % 3]
    before[0] = (before[0] + 1) % 3
    result, views, truth = aligned(IDS.take(order), before, 3)
    assert result.labels.tolist() == np.array([2, 0, 1])[truth].tolist()
    assert result.model.predict(views, 60, Monitor()).labels.tolist() == result.labels.tolist()
    moved, moves = result.fit.outputs["moved"], result.fit.outputs["moves"]
    assert (moved["sample"].tolist(), moved["from_cluster"].tolist()) == ([order[0]], [before[0]])
    assert moves["count"].sum() == 40
    assert moves["count"][moves["from_cluster"] != moves["to_cluster"]].tolist() == [1]


def test_a_cluster_that_splits_off_gets_a_number_never_used_before():
    before = np.array([4, 1, 1])[np.arange(60) % 3]
    before[2], before[5] = 3, -1
    result, _, truth = aligned(IDS[:59], np.where(np.arange(60) == 2, 4, before)[:59], 7)
    assert result.labels.tolist() == np.array([4, 1, 7])[truth].tolist()
    assert result.warnings[-1] == "Clusters with no predecessor got new numbers: 7."


def test_a_retired_number_is_not_handed_to_a_stranger():
    before = np.array([0, 1, 1])[np.arange(60) % 3]
    before[[0, 3, 6, 9, 12, 15, 18, 2]] = 2
    result, _, _ = aligned(IDS, before, 3)
    assert set(result.labels) == {0, 1, 3}
    assert result.warnings[-1] == "Earlier clusters with no successor: 2."


def test_an_earlier_job_of_all_noise_hands_on_nothing():
    assert set(aligned(IDS, np.full(60, -1), 0)[0].labels) == {0, 1, 2}


def test_ids_with_nothing_in_common_are_refused():
    with pytest.raises(InputError, match="'S0', and these like 's0'"):
        aligned(pa.array(["S0", "S1"]), [0, 1], 2)
