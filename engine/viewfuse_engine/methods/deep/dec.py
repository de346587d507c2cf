"""Deep embedded clustering: encoders and centres chase a sharpened copy of their own soft labels."""

from typing import TYPE_CHECKING

from viewfuse_engine import solvers
from viewfuse_engine.methods import on_codes, on_networks
from viewfuse_engine.methods.declaration import Fit, Method, Problem
from viewfuse_engine.methods.on_codes import Autoencoders, CodeParams
from viewfuse_engine.methods.on_networks import Reconstruction
from viewfuse_engine.methods.restarts import Restarts
from viewfuse_engine.placement.networks import ViewCodes

if TYPE_CHECKING:
    from torch import Tensor


class Params(CodeParams):
    reconstruction: Reconstruction = 0.0


def soft_labels(codes: "Tensor", centres: "Tensor") -> "Tensor":
    """Student's t kernel, with one degree of freedom."""
    squared = codes.square().sum(1, keepdim=True) - 2 * codes @ centres.T + centres.square().sum(1)
    kernel = 1 / (1 + squared.clamp(min=0))
    return kernel / kernel.sum(1, keepdim=True)


def sharpened(soft: "Tensor") -> "Tensor":
    target = soft.square() / soft.sum(0)
    return target / target.sum(1, keepdim=True)


def fit(problem: Problem, params: Params) -> Fit:
    nets = Autoencoders.pretrained(problem, params)
    training, trainer = nets.training, nets.training.trainer
    restarts = Restarts.on(on_codes.on_host(trainer.apply(nets.standardised().encode)), problem, params)
    start = restarts.best(problem)
    # The kernel's width is fixed, so the codes are scaled to a mean squared distance of 1 from their centres.
    scale = max(start.objective / trainer.n, 0.01) ** -0.5
    origin, factor = nets.moments()
    centres = trainer.put(scale * start.centres).requires_grad_()

    def encoder() -> ViewCodes:
        return nets.rescaled(origin, scale * factor)

    def all_soft_labels() -> "Tensor":
        return soft_labels(on_codes.joined(trainer.apply(encoder().encode)), centres.detach())

    soft = all_soft_labels()
    targets = sharpened(soft)

    def loss(rows: "Tensor") -> dict[str, "Tensor"]:
        x, present = trainer.batch(rows)
        codes, target = (nets.encoders(x) - origin) * factor, targets[rows]
        log_soft = soft_labels(scale * on_codes.joined(codes), centres).log()
        terms = {"divergence": (target.xlogy(target) - target * log_soft).sum(1).mean()}
        if params.reconstruction:
            terms["reconstruction"] = params.reconstruction * nets.error(codes, x, present)
        return terms

    def retarget() -> float:
        nonlocal soft, targets
        before, soft = soft, all_soft_labels()
        targets = sharpened(soft)
        return (soft.argmax(1) != before.argmax(1)).float().mean().item()

    model = [nets.encoders, centres, nets.decoders if params.reconstruction else None]
    trainer.train(
        "training",
        model,
        loss,
        params.steps,
        solvers.trainer.Check("labels changed", retarget),
        pace=on_codes.PACE,
    )
    return training.labelled(
        encoder(), {"dimensions": nets.width}, (restarts, solvers.devices.fetch(centres))
    )


METHOD = Method(
    id="dec",
    family="deep",
    summary="Pre-trains an auto-encoder for each view, then moves the encoders and the centres until the soft "
    "labels are sharp. The paper has one view; here the views' codes are joined. With `reconstruction` it keeps "
    "the decoders, as IDEC does.",
    reference="Xie, Girshick and Farhadi, Unsupervised deep embedding for clustering analysis, ICML 2016",
    params=Params,
    capabilities=on_networks.capabilities(),
    recipe="embedded",
    fit=fit,
    memory=on_networks.memory,
)
