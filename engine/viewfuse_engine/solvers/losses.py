"""Terms that several deep methods minimise. Blocks are views x samples x columns; none waits for the device."""

import math

import torch
from torch import Tensor
from torch.nn.functional import normalize

CLUSTER_TEMPERATURE = 1.0
# Added to a logit to take it out of a softmax. A larger one would make slow denormal numbers.
EXCLUDED = -30.0


def mean_over_present(values: Tensor, present: Tensor) -> Tensor:
    """For each view, the mean over its samples of their rows' sums."""
    return (values.sum(-1, keepdim=True) * present).sum((1, 2)) / present.sum((1, 2)).clamp(min=1)


def squared_error(output: Tensor, target: Tensor, present: Tensor) -> Tensor:
    """The mean over views of the mean squared distance."""
    return mean_over_present(torch.nn.functional.mse_loss(output, target, reduction="none"), present).mean()


def standardised(codes: Tensor) -> Tensor:
    """Each view's codes centred, with a total variance of 1, so that no term can be escaped by shrinking them."""
    origin, factor = moments(codes)
    return (codes - origin) * factor


def moments(codes: Tensor) -> tuple[Tensor, Tensor]:
    origin = codes.mean(1, keepdim=True)
    return origin, ((codes - origin).square().sum((1, 2), keepdim=True) / codes.shape[1] + 1e-8).rsqrt()


def shown(present: Tensor, draws: Tensor, dropout: float) -> Tensor:
    """Hides each view with probability `dropout`, but never all of a sample's. `draws` are uniform."""
    draws = (draws + 1) * present - 1
    return (draws >= draws.amax(0, keepdim=True).clamp(max=dropout)) * present


def contrast(
    directions: Tensor, logits: Tensor, present: Tensor, shift: int, temperature: float
) -> dict[str, Tensor]:
    """Sets each view against the one `shift` places on, over the samples that have both.

    A random shift gives every pair its turn at a cost linear in the views. With two views it is the full loss.
    """
    both = present * present.roll(shift, 0)
    shares = logits.softmax(-1)
    own, other = shares * both, shares.roll(shift, 0) * both
    paired = (both.sum(1, keepdim=True) > 1).float()
    sizes = own.sum(1) / both.sum(1).clamp(min=1) + 1e-8
    imbalance = math.log(logits.shape[-1]) + (sizes * sizes.log()).sum(-1)
    directions, clusters = normalize(directions, dim=-1), paired.expand(-1, logits.shape[-1], -1)
    columns = (normalize(block.mT, dim=-1, eps=1e-6) for block in (own, other))
    return {
        "features": _retrieval(directions, directions.roll(shift, 0), both, temperature),
        "clusters": _retrieval(next(columns), next(columns), clusters, CLUSTER_TEMPERATURE),
        "balance": 2 * (imbalance * paired.flatten()).mean(),
    }


def _retrieval(anchors: Tensor, partners: Tensor, used: Tensor, temperature: float) -> Tensor:
    """The cross-entropy of picking each anchor's partner among all the partners and the other anchors."""
    size = anchors.shape[1]
    excluded = (1 - used.mT.repeat(1, 1, 2)) + torch.eye(size, 2 * size, device=used.device)
    candidates = torch.cat([anchors, partners], 1)
    logits = torch.baddbmm(excluded, anchors, candidates.mT, beta=EXCLUDED, alpha=1 / temperature)
    return -mean_over_present(logits.log_softmax(-1).diagonal(size, 1, 2)[..., None], used).mean()
