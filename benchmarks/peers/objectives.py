"""TensorLy and cca-zoo on the objectives that they share with Viewfuse, each in its best of several setups."""

import logging
import time

import numpy as np

from benchmarks.measuring import Measure
from benchmarks.peers.timing import at_best

TOLERANCE = 1e-5
PATIENCE = 10


def decompose(method: str, tensor: np.ndarray, rank: int) -> Measure:
    """The score is the explained share. The SVD is randomized, as TensorLy's default one is far slower."""
    import tensorly
    from tensorly.decomposition import parafac, partial_tucker

    def from_start(init: str) -> Measure:
        options = {"init": init, "svd": "randomized_svd", "tol": TOLERANCE, "random_state": 0}
        if method == "cp":
            found = at_best(lambda: parafac(tensor, rank, **options))
            rebuilt = tensorly.cp_to_tensor(found.value)
        else:
            found = at_best(lambda: partial_tucker(tensor, [rank, rank], modes=[0, 1], **options)[0])
            rebuilt = tensorly.tenalg.multi_mode_dot(*found.value, [0, 1])
        error, total = (np.square(x).sum(dtype=np.float64) for x in (tensor - rebuilt, tensor))
        return Measure(found.seconds, found.megabytes, score=1 - error / total)

    return _fastest_of_the_best([from_start("svd"), from_start("random")])


def total_correlation(train: list[np.ndarray], test: list[np.ndarray]) -> float:
    """On the test samples, along the canonical axes of the training samples."""
    train = [x.astype(np.float64) for x in train]
    white = [np.linalg.pinv(np.linalg.qr(x - x.mean(axis=0), mode="r")) for x in train]
    first, second = ((x - x.mean(axis=0)) @ w for x, w in zip(train, white, strict=True))
    left, _, right = np.linalg.svd(first.T @ second)
    pairs = zip((test[0] @ white[0] @ left).T, (test[1] @ white[1] @ right.T).T, strict=True)
    return float(sum(np.corrcoef(a, b)[0, 1] for a, b in pairs))


def dcca(train: list[np.ndarray], test: list[np.ndarray], rank: int) -> Measure:
    """Viewfuse's network and batch size. The time runs only to the epoch that is best on a tenth held out."""
    import lightning.pytorch as pl
    import torch
    from cca_zoo.deep import DCCA, MultiviewDataset
    from sklearn.decomposition import PCA
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    class Best(pl.Callback):
        loss, waited = np.inf, 0

        def on_validation_end(self, trainer, model):
            self.waited += 1
            if (loss := trainer.callback_metrics["val/objective"].item()) < self.loss:
                self.loss, self.waited, self.at = loss, 0, time.perf_counter()
                self.state = {name: value.clone() for name, value in model.state_dict().items()}
            trainer.should_stop = self.waited >= PATIENCE

    def run(reduce: bool, rate: float, epochs: int) -> Measure:
        torch.manual_seed(0)
        started, best = time.perf_counter(), Best()
        steps = [
            make_pipeline(StandardScaler(), PCA(50, random_state=0) if reduce else None).fit(x) for x in train
        ]
        views = [[step.transform(x) for step, x in zip(steps, part, strict=True)] for part in (train, test)]
        nn, held = torch.nn, len(train[0]) // 10
        nets = [nn.Sequential(nn.Linear(x.shape[1], 256), nn.ReLU(), nn.Linear(256, rank)) for x in views[0]]
        model, loader = DCCA(rank, nets, rate), torch.utils.data.DataLoader
        quiet = dict.fromkeys(
            ["logger", "enable_progress_bar", "enable_checkpointing", "enable_model_summary"], False
        )
        pl.Trainer(
            accelerator="cpu", max_epochs=epochs, callbacks=[best], num_sanity_val_steps=0, **quiet
        ).fit(
            model,
            loader(MultiviewDataset([x[held:] for x in views[0]]), 256, shuffle=True, drop_last=True),
            loader(MultiviewDataset([x[:held] for x in views[0]]), held),
        )
        model.load_state_dict(best.state)
        outputs = [[z.detach().numpy() for z in model([torch.tensor(x) for x in part])] for part in views]
        return Measure(best.at - started, score=total_correlation(*outputs))

    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    run(True, 1e-3, 1)
    setups = [run(reduce, rate, 200) for reduce, rate in ((False, 1e-3), (True, 1e-3), (True, 5e-3))]
    return _fastest_of_the_best(setups, slack=0.02)


def _fastest_of_the_best(setups: list[Measure], slack: float = 0.002) -> Measure:
    best = max(setup.score for setup in setups)
    return min(
        (setup for setup in setups if setup.score >= (1 - slack) * best), key=lambda setup: setup.seconds
    )
