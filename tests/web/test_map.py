import numpy as np
import pytest

from viewfuse_engine.analysis.mapping import draw_map
from viewfuse_engine.monitor import Monitor


def test_labels_do_not_move_points_so_arbitrary_clusters_do_not_separate():
    rng = np.random.default_rng(0)
    points = rng.standard_normal((400, 8), np.float32)
    first, second = (draw_map(points, rng.integers(4, size=400), Monitor()) for _ in range(2))
    assert (first["x"], first["y"]) == (second["x"], second["y"])
    assert first["separation"] == pytest.approx(0.25, abs=0.05)


def test_clusters_that_no_two_axes_could_show_are_apart():
    labels = np.arange(600) % 30
    points = np.eye(30)[labels] + 0.08 * np.random.default_rng(0).standard_normal((600, 30))
    assert draw_map(points.astype(np.float32), labels, Monitor())["separation"] > 0.99


@pytest.mark.parametrize("shape", [(1, 3), (2, 1), (50, 4)])
def test_equal_points_get_finite_places(shape):
    drawn = draw_map(np.ones(shape, np.float32), np.zeros(shape[0], int), Monitor())
    assert np.isfinite([drawn["x"], drawn["y"]]).all() and len(drawn["x"]) == shape[0]
    assert drawn["separation"] is None
