"""What the analyses give back. The API imports this, so it does no numeric work."""

from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

MAX_CONSTRUCTED_VIEWS = 20


class ReferenceScores(BaseModel):
    """Against the reference labels, over the samples that have one. 1 is best."""

    accuracy: float
    nmi: float
    ari: float
    purity: float


class ViewScores(BaseModel):
    silhouette: float | None
    modularity: float | None = Field(description="Of a graph view's links; null for features.")
    support: float | None = Field(description="The view's support for each cluster, averaged over samples.")


class Scores(BaseModel):
    """Label-free scores. Each is null where it is undefined, as with a single cluster."""

    silhouette: float | None = Field(None, description="From -1 to 1; higher is better.")
    davies_bouldin: float | None = Field(None, description="From 0 up; lower is better.")
    modularity: float | None = Field(None, description="The mean over graph views; higher is better.")
    view_agreement: float | None = Field(
        None, description="How far two views put a sample in the same cluster: 0 by chance, 1 always."
    )
    n_scored: int = Field(0, description="How many samples were examined.")
    views: dict[str, ViewScores] = {}


class Trait(BaseModel):
    """How one column differs between a cluster and all other clusters."""

    name: str
    effect: float = Field(
        description="Cliff's delta: 1 if every member is above every other sample, -1 if below. "
        "For a category it is the difference between the two shares."
    )


class NumberTrait(Trait):
    type: Literal["number"] = "number"
    mean: float
    others_mean: float
    median: float
    others_median: float


class DateTrait(Trait):
    type: Literal["date"] = "date"
    mean: str
    others_mean: str
    median: str
    others_median: str


def as_date(days: float) -> str:
    """A cell of a date column, as ISO 8601."""
    return str(np.datetime64(int(np.floor(days)), "D"))


class CategoryTrait(Trait):
    type: Literal["category"] = "category"
    level: str = Field(description="The level that is most over-represented in the cluster.")
    share: float
    others_share: float
    levels: dict[str, float] = Field(description="The shares of the cluster's commonest levels.")


class TermTrait(Trait):
    """A column of a sparse view."""

    type: Literal["term"] = "term"
    share: float = Field(description="The share of members in which it is not zero.")
    others_share: float
    mean: float
    others_mean: float


AnyTrait = NumberTrait | DateTrait | CategoryTrait | TermTrait


class Links(BaseModel):
    mean_degree: float
    internal_share: float = Field(description="The share of the members' link weight that stays inside.")
    hubs: list[str] = Field(description="The members with the most link weight inside the cluster.")
    linked_clusters: dict[int, float] = Field(description="Where most of the other link weight goes.")


class ViewProfile(BaseModel):
    n_present: int = Field(description="How many members have this view.")
    support: float | None = Field(
        description="How far members' neighbours in this view are members too: 0 by chance, 1 always."
    )
    features: list[AnyTrait] = Field([], description="Strongest first; empty if none is beyond chance.")
    links: Links | None = None


class ClusterProfile(BaseModel):
    cluster: int
    size: int
    share: float
    typical: list[str] = Field(description="Ids of the most typical members.")
    views: dict[str, ViewProfile]
    described: list[AnyTrait] = Field(description="The dataset's `describe_columns`.")


class Disputed(BaseModel):
    id: str
    cluster: int
    views: dict[str, int] = Field(description="The views that put it in another cluster, and which.")
    strength: float = Field(description="By what share of its neighbours the most certain of them does so.")


class Disagreement(BaseModel):
    count: int = Field(description="How many of the examined samples some view puts in another cluster.")
    samples: list[Disputed] = Field(description="The clearest cases.")


class Explanation(BaseModel):
    clusters: list[ClusterProfile]
    support: dict[int, dict[str, float | None]] = Field(description="Support by cluster, then by view.")
    disagreement: Disagreement
    n_noise: int
    n_examined: int


class ClusterStability(BaseModel):
    cluster: int
    size: int
    jaccard: float | None = Field(description="Mean overlap with the most similar cluster of each refit.")
    lowest: float | None
    verdict: Literal["stable", "doubtful", "dissolved"] | None


class Stability(BaseModel):
    resamples: int
    n_resampled: int = Field(description="How many samples each refit had.")
    ari: float = Field(description="Mean agreement of the refits with the job's labels.")
    ari_deviation: float
    clusters: list[ClusterStability]
    warnings: list[str]


class Alternative(BaseModel):
    kind: Literal["all", "alone", "without", "concatenated"]
    view: str | None = None
    method: str
    seconds: float | None = Field(None, description="Preparing and fitting, with nothing cached.")
    score: float | None = Field(None, description="The label-free score that ranks a sweep.")
    ari_with_job: float | None = None
    coverage: float | None = Field(None, description="The share of samples that it puts in a cluster.")
    reference: ReferenceScores | None = None
    error: str | None = None


class Comparison(BaseModel):
    judged_by: Literal["nmi", "score"] = Field(description="`nmi` where there are reference labels.")
    gain_over_best_view: float | None
    gain_over_concatenation: float | None
    n_compared: int
    alternatives: list[Alternative]


class Standing(BaseModel):
    """What every row of a sweep's table has."""

    rank: int | None = Field(None, description="From 1; null where there is no result.")
    method: str
    params: dict[str, Any]
    n_clusters: int | None = Field(description="As found; as asked for where there is no result.")
    job_id: str | None = Field(None, description="Null if it was never run.")
    score: float | None = Field(None, description="Label-free and comparable within the sweep.")
    error: str | None = None


class CandidateRow(Standing):
    seed: int
    status: Literal["succeeded", "failed", "cancelled", "refused"]
    seconds: float | None = None
    accuracy: float | None = None
    nmi: float | None = None
    ari: float | None = None
    purity: float | None = None


class SettingRow(Standing):
    """The seeds of one method, number of clusters and set of parameters. `job_id` and `score` are the best's."""

    n_runs: int
    n_failed: int
    score_mean: float | None = None
    score_std: float | None = None
    seconds_mean: float | None = None
    seconds_std: float | None = None
    accuracy_mean: float | None = None
    accuracy_std: float | None = None
    nmi_mean: float | None = None
    nmi_std: float | None = None
    ari_mean: float | None = None
    ari_std: float | None = None
    purity_mean: float | None = None
    purity_std: float | None = None
