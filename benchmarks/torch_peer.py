"""Runs TensorLy or cca-zoo in the peers' own interpreter: `python torch_peer.py cp|tucker|dcca FILE RANK`.

It prints, in JSON, the score and seconds of each way of using the peer. Imports and loading are not timed.
"""

import json
import logging
import sys
import time
import warnings

import numpy as np

TOLERANCE = 1e-5
PATIENCE = 10


def decompose(method: str, path: str, rank: int) -> dict[str, tuple[float, float]]:
    """The score is the explained share. The SVD is randomized, as TensorLy's default one is far slower."""
    import tensorly
    from tensorly.decomposition import parafac, partial_tucker

    tensor, found = np.load(path)["tensor"], {}
    for init in ("svd", "random"):
        options = {"init": init, "svd": "randomized_svd", "tol": TOLERANCE, "random_state": 0}
        started = time.perf_counter()
        if method == "cp":
            model = parafac(tensor, rank, **options)
        else:
            (core, factors), _ = partial_tucker(tensor, [rank, rank], modes=[0, 1], **options)
        seconds = time.perf_counter() - started
        rebuilt = (
            tensorly.cp_to_tensor(model)
            if method == "cp"
            else tensorly.tenalg.multi_mode_dot(core, factors, [0, 1])
        )
        error, total = (np.square(x).sum(dtype=np.float64) for x in (tensor - rebuilt, tensor))
        found[f"TensorLy, {init} start"] = 1 - error / total, seconds
    return found


def total_correlation(train: list[np.ndarray], test: list[np.ndarray]) -> float:
    """On the test samples, along the canonical axes of the training samples."""
    train = [x.astype(np.float64) for x in train]
    white = [np.linalg.pinv(np.linalg.qr(x - x.mean(axis=0), mode="r")) for x in train]
    first, second = ((x - x.mean(axis=0)) @ w for x, w in zip(train, white, strict=True))
    left, _, right = np.linalg.svd(first.T @ second)
    pairs = zip((test[0] @ white[0] @ left).T, (test[1] @ white[1] @ right.T).T, strict=True)
    return float(sum(np.corrcoef(a, b)[0, 1] for a, b in pairs))


def dcca(path: str, rank: int) -> dict[str, tuple[float, float]]:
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

    def run(reduce: bool, rate: float, epochs: int) -> tuple[float, float]:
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
        return total_correlation(*outputs), best.at - started

    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    train, test = ([np.load(path)[f"{part}{v}"] for v in range(2)] for part in ("train", "test"))
    run(True, 1e-3, 1)
    return {
        "cca-zoo, z-scores": run(False, 1e-3, 200),
        "cca-zoo, 50 components": run(True, 1e-3, 200),
        "cca-zoo, 50 components, rate 0.005": run(True, 5e-3, 200),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    method, path, rank = sys.argv[1], sys.argv[2], int(sys.argv[3])
    print(json.dumps(dcca(path, rank) if method == "dcca" else decompose(method, path, rank)))
