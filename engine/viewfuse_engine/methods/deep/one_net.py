"""One network whose size, and the cost of whose training step, depend on neither the views' number nor widths."""

from typing import TYPE_CHECKING

import numpy as np

from viewfuse_engine import solvers
from viewfuse_engine.methods import on_networks
from viewfuse_engine.methods.declaration import Fit, Method, Problem, Weights
from viewfuse_engine.methods.on_networks import (
    VARIANCE,
    NetworkParams,
    Reconstruction,
    SomeHidden,
    Steps,
    Temperature,
    Training,
    reconstruction_error,
)
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.placement.forward_pass import Inlet
from viewfuse_engine.placement.networks import AttentionPool, Conditioned
from viewfuse_engine.prepare.prepared import Prepared

if TYPE_CHECKING:
    from torch import Tensor

ADAPTER_WIDTH = 64
KEY_WIDTH = 32
# A step sets two groups of a sample's views against each other, and this many views are in them together.
DRAWN = 4
# The weight of the attention's squared logits. Without it, chance decides among views that are equally good.
EVENNESS = 0.1
MEANING = (
    "The mean attention that the network gives each view. It shows what the network reads, not what matters."
)


class Params(NetworkParams):
    steps: Steps = 400
    hidden: SomeHidden = [128, 64]  # noqa: RUF012
    temperature: Temperature = 0.5
    reconstruction: Reconstruction = 1.0


def fit(problem: Problem, params: Params) -> Fit:
    training = Training.of(problem, params, _adapter, ADAPTER_WIDTH)
    trainer, hidden, width = training.trainer, params.hidden, params.dimensions or max(32, problem.k)

    def conditioned(*widths: int, gain: float = 1.0) -> Conditioned:
        scale, shift = (trainer.weights(KEY_WIDTH, widths[1], spread=s * KEY_WIDTH**-0.5) for s in (1, 0.1))
        first, rest = (
            trainer.layers(*widths[:2], shared=True),
            trainer.layers(*widths[1:], shared=True, gain=gain),
        )
        return Conditioned(first, scale, shift, rest)

    net = AttentionPool(
        trainer.normal(trainer.n_views, 1, KEY_WIDTH),
        conditioned(ADAPTER_WIDTH, hidden[0], *hidden[1:] or hidden),
        trainer.weights(hidden[-1], 1, spread=0),
        trainer.layers(hidden[-1], width, shared=True),
    )
    decoder = conditioned(width, hidden[0], ADAPTER_WIDTH, gain=0.1)
    heads = [trainer.layers(width, outputs, shared=True) for outputs in (width, problem.k)]
    groups = trainer.put(np.arange(min(DRAWN, trainer.n_views)) % 2)
    members = trainer.put(np.eye(2))[:, groups, None, None]

    def loss(rows: "Tensor") -> dict[str, "Tensor"]:
        has = trainer.present[:, rows, 0]
        views = (has + trainer.uniform(*has.shape)).topk(len(groups), dim=0).indices
        x, present, keys = trainer.x[views, rows], trainer.present[views, rows], net.keys[views, 0]
        noisy = x + params.noise * training.spreads[views, 0] * trainer.normal(*x.shape)
        readings = net.reader(noisy, keys)
        codes, filled = net.fuse(readings, members * present), present[:2]
        # Each group rebuilds the other's views. A sample with one view rebuilds that.
        sources = codes[0].lerp(codes[1 - groups], filled[1])
        terms = solvers.losses.contrast(heads[0](codes), heads[1](codes), filled, 1, params.temperature)
        error = reconstruction_error(decoder(sources, keys), x, present)
        bias = solvers.losses.mean_over_present((readings @ net.score).square(), present).mean()
        return terms | {"attention": EVENNESS * bias, "reconstruction": params.reconstruction * error}

    model = [net, decoder, heads]
    trainer.train("training", model, loss, params.steps)
    attention = trainer.apply(lambda x, present: net.attention(net.reader(x, net.keys), present))
    shares = solvers.losses.mean_over_present(attention / attention.sum(0), trainer.present)
    used = {
        "dimensions": width,
        "n_weights": sum(tensor.numel() for tensor in solvers.devices.trainable(model)),
    }
    return training.labelled(net, used, weights=Weights("learned", solvers.devices.fetch(shares), MEANING))


def _adapter(view: Prepared, _: Monitor) -> Inlet:
    found = solvers.whitening.principal(view.data, ADAPTER_WIDTH)
    variance = solvers.rows.variances(found.scores).sum()
    return Inlet(found.axes, found.offset, float((VARIANCE / variance) ** 0.5) if variance > 1e-30 else 1.0)


METHOD = Method(
    id="one-net",
    family="deep",
    summary="One network for any number of views of any widths: each enters as its principal components and a "
    "fixed random key, and attention pools them. Groups of views learn to match and rebuild each other. It is "
    "Viewfuse's own design, not a published method.",
    reference="It borrows from Zaheer et al., Deep sets, NIPS 2017, and Perez et al., FiLM, AAAI 2018",
    params=Params,
    capabilities=on_networks.capabilities(min_views=2, missing_views=True),
    recipe="embedded",
    fit=fit,
    memory=on_networks.memory_with_contrast,
)
