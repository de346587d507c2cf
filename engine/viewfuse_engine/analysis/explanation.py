"""Explains a clustering: each cluster's profile, the views that support it, and where the views disagree."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from viewfuse_engine.analysis import votes
from viewfuse_engine.analysis.partitions import compact, membership
from viewfuse_engine.analysis.reports import (
    ClusterProfile,
    Disagreement,
    Disputed,
    Explanation,
    Links,
    ViewProfile,
)
from viewfuse_engine.analysis.sampling import draw_from_clusters
from viewfuse_engine.analysis.space import Space
from viewfuse_engine.analysis.traits import traits
from viewfuse_engine.analysis.votes import Votes
from viewfuse_engine.arrays import Floats, Ints
from viewfuse_engine.datasets.dataset import Dataset
from viewfuse_engine.datasets.view import View
from viewfuse_engine.errors import InputError
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.spec import MAX_CLUSTERS

SAMPLE = 10_000
SHOWN_MEMBERS = 5
SHOWN_LINKED = 3
SHOWN_DISPUTED = 100
# A view disputes a sample if another cluster leads its own by this share of the neighbours...
CLEAR_LEAD = 0.5
# ...unless the view cannot tell the two apart, and gives the other this share of the whole cluster's.
CONFUSED = 0.25


def explain(dataset: Dataset, views: Sequence[View], labels: Ints, monitor: Monitor) -> Explanation:
    """`views` are those that were fitted."""
    labels, numbers = compact(labels)
    k, noise = len(numbers), int(np.count_nonzero(labels < 0))
    if k > MAX_CLUSTERS:
        message = f"The job found {k:,} clusters, and at most {MAX_CLUSTERS:,} can be explained."
        raise InputError("too_many_clusters", message)
    if k == 0:
        nobody = Disagreement(count=0, samples=[])
        return Explanation(clusters=[], support={}, disagreement=nobody, n_noise=noise, n_examined=0)
    space = Space.of(views, draw_from_clusters(labels, SAMPLE), k, monitor)
    ballots = votes.cast(space, labels, k)
    profiles = {}
    for position, (view, ballot) in enumerate(zip(views, ballots, strict=True)):
        monitor.tick("profiling views", position / len(views))
        profiles[view.name] = _profiles(view, ballot, labels, numbers, space, dataset.ids, monitor)
    described = dataset.described and traits(dataset.described, labels, k, space.samples, monitor, True)
    typical, sizes = _typical(space, ballots, labels, k), np.bincount(labels[labels >= 0])
    clusters = [
        ClusterProfile(
            cluster=number,
            size=sizes[c],
            share=sizes[c] / len(labels),
            typical=dataset.ids.take(typical[c]).to_pylist(),
            views={name: by_cluster[c] for name, by_cluster in profiles.items()},
            described=described[c] if described else [],
        )
        for c, number in enumerate(numbers)
    ]
    return Explanation(
        clusters=clusters,
        support={c.cluster: {name: view.support for name, view in c.views.items()} for c in clusters},
        disagreement=_disagreement(space, ballots, labels, numbers, dataset.ids),
        n_noise=noise,
        n_examined=len(space.samples),
    )


def _profiles(
    view: View, ballot: Votes, labels: Ints, numbers: Ints, space: Space, ids: pa.Array, monitor: Monitor
) -> list[ViewProfile]:
    k, own = len(numbers), labels[view.rows]
    profiles = [
        ViewProfile(n_present=present, support=support if np.isfinite(support) else None)
        for present, support in zip(np.bincount(own[own >= 0], minlength=k), ballot.support, strict=True)
    ]
    if view.kind == "graph":
        _add_links(profiles, view, own, numbers, ids)
    else:
        for profile, found in zip(profiles, traits(view, labels, k, space.samples, monitor), strict=True):
            profile.features = found
    return profiles


def _add_links(profiles: list[ViewProfile], view: View, labels: Ints, numbers: Ints, ids: pa.Array) -> None:
    members = membership(labels, len(numbers))
    reaching = view.data @ members
    inside = reaching.multiply(members).sum(axis=1)
    hubs = _leaders(np.where(inside > 0, labels, -1), len(numbers), -inside)
    between, degrees = (
        members.T.tocsr() @ reaching,
        members.T @ (view.data != 0).sum(axis=1),
    )
    for c, profile in enumerate(profiles):
        if (weights := between[[c]].toarray()[0]).any():
            shares = weights / weights.sum()
            others = [o for o in np.argsort(-shares)[: SHOWN_LINKED + 1] if o != c and shares[o] > 0]
            profile.links = Links(
                mean_degree=degrees[c] / profile.n_present,
                internal_share=shares[c],
                hubs=ids.take(view.rows[hubs[c]]).to_pylist(),
                linked_clusters={int(numbers[o]): shares[o] for o in others[:SHOWN_LINKED]},
            )


def _typical(space: Space, ballots: list[Votes], labels: Ints, k: int) -> list[Ints]:
    """Near the centre and among fellow members, in every view. An absent view counts against a sample."""
    costs = np.nan_to_num(space.squared_offsets(labels, space.centres(labels, k)), nan=1).sum(axis=1)
    for ballot in ballots:
        costs[ballot.rows] -= ballot.own
    return [space.samples[best] for best in _leaders(labels[space.samples], k, costs)]


def _leaders(labels: Ints, k: int, costs: Floats) -> list[Ints]:
    """For each cluster, the members that cost least."""
    order = np.lexsort((costs, labels))
    groups = np.split(order, np.searchsorted(labels[order], np.arange(k)))[1:]
    return [group[:SHOWN_MEMBERS] for group in groups]


def _disagreement(
    space: Space, ballots: list[Votes], labels: Ints, numbers: Ints, ids: pa.Array
) -> Disagreement:
    leads = np.zeros((len(space.samples), len(ballots)))
    winners = np.zeros(leads.shape, int)
    for v, ballot in enumerate(ballots):
        if len(ballot.rows) and len(ballots) > 1:
            given = (membership(ballot.labels, len(numbers)).T @ ballot.shares).toarray()
            confused = given[ballot.labels, ballot.winners] >= CONFUSED * ballot.sizes[ballot.labels]
            lead = ballot.shares.max(axis=1).toarray() - ballot.own
            leads[ballot.rows, v] = np.where(confused | (lead < CLEAR_LEAD), 0, lead)
            winners[ballot.rows, v] = numbers[ballot.winners]
    disputed = np.flatnonzero(leads.any(axis=1))
    clearest = disputed[np.argsort(-leads[disputed].sum(axis=1), kind="stable")[:SHOWN_DISPUTED]]
    samples = [
        Disputed(
            id=ids[space.samples[row]].as_py(),
            cluster=numbers[labels[space.samples[row]]],
            views={space.views[v].view.name: winners[row, v] for v in np.flatnonzero(leads[row])},
            strength=leads[row].max(),
        )
        for row in clearest
    ]
    return Disagreement(count=len(disputed), samples=samples)
