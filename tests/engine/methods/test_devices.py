"""What makes the torch methods fit to run on a GPU. All but the last can be checked without one."""

import pytest
import torch
from sklearn.metrics import adjusted_rand_score as ari
from torch.overrides import TorchFunctionMode

from tests.engine.support import fit, planted, summarise
from tests.engine.terms import declared
from viewfuse_engine import fitting, solvers
from viewfuse_engine.methods import catalogue
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.spec import FitSpec, plan

METHODS = [method for method in catalogue.all_methods().values() if "cuda" in method.capabilities.devices]
CASES = [(method.id, {}) for method in METHODS] + [
    ("cp", {"tensor": "features"}),
    ("tucker", {"weights": "learned"}),
    ("bayesian-mtf", {"tensors": [["v0", "v1"]]}),
    ("dec", {"reconstruction": 1.0, "sample_size": 100}),
]
# Each makes the host wait for the device.
WAITS = {"item", "tolist", "numpy", "cpu", "to", "__bool__", "__float__", "__int__", "__index__", "nonzero"}
WAITS |= {f"linalg_{name}" for name in ("svd", "svdvals", "eigh", "cholesky", "solve", "inv")}


class Waits(TorchFunctionMode):
    count = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        self.count += function.__name__ in WAITS
        return function(*args, **kwargs or {})


def tiny(method, **params):
    return declared()[method].params | params


@pytest.mark.parametrize(("method", "params"), CASES)
def test_no_tensor_is_made_on_the_default_device(method, params):
    views, truth = planted(240)
    with torch.device("meta"):
        assert ari(fit(views, method, params=tiny(method, **params)).labels, truth) == 1


@pytest.mark.parametrize("method", [method.id for method in METHODS if "steps" in method.params.model_fields])
def test_the_host_waits_once_a_round_and_not_once_a_step(method):
    counts = []
    for steps in (4, 8):
        with Waits() as waits:
            fit(planted()[0], method, params=tiny(method, steps=steps))
        counts.append(waits.count)
    assert solvers.trainer.ROUND >= 4
    assert 0 < counts[0] == counts[1]


def test_short_steps_take_one_thread_and_give_the_rest_back():
    class Counts(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if function.__name__ == "log_softmax":
                seen.add(torch.get_num_threads())
            return function(*args, **kwargs or {})

    seen, before = set(), torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        with Counts():
            fit(planted()[0], "contrastive-mvc", params=tiny("contrastive-mvc"))
        assert (seen, torch.get_num_threads()) == ({1}, 2)
    finally:
        torch.set_num_threads(before)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="It needs a CUDA device.")
@pytest.mark.parametrize(("method", "params"), CASES)
def test_on_a_gpu(method, params):
    views, truth = planted(240)
    planned = plan(FitSpec(method=method, n_clusters=3, params=params), summarise(views, 240))
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    result = fitting.run(planned, views, 240, Monitor(), "cuda")
    assert torch.cuda.max_memory_allocated() > before
    assert ari(result.labels, truth) == ari(result.model.predict(views, 240, Monitor()).labels, truth) == 1
