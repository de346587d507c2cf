"""What a report holds. It is made to be passed on, so it holds only what its page shows."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from viewfuse_engine.analysis.reports import AnyTrait, ClusterProfile, Explanation, Links
from viewfuse_service.routes.results import Convergence, Result, ViewWeights

# These keep the file small however many clusters and views there are.
MAX_PROFILES, MAX_PROFILE_CELLS = 200, 4_000
SHOWN_TRAITS = 6


class SampleMap(BaseModel):
    source: Literal["embedding", "views"] = Field(
        description="What was laid out: the method's embedding, or the views side by side at the job's weights."
    )
    x: list[float]
    y: list[float]
    labels: list[int]
    separation: float | None = Field(
        description="The share of a point's five nearest on the map that are in its cluster, noise aside."
    )


class ViewTrait(BaseModel):
    view: str | None = Field(description="Null for one of the dataset's `describe_columns`.")
    trait: AnyTrait


class Profile(BaseModel):
    cluster: int
    size: int
    typical: list[str]
    traits: list[ViewTrait] = Field(description="The strongest of all views, then the described columns.")
    links: dict[str, Links]
    support: dict[str, float | None]

    @classmethod
    def of(cls, cluster: ClusterProfile) -> "Profile":
        views = cluster.views.items()
        fitted = [ViewTrait(view=name, trait=trait) for name, view in views for trait in view.features]
        fitted.sort(key=lambda found: -abs(found.trait.effect))
        described = [ViewTrait(view=None, trait=trait) for trait in cluster.described]
        return cls(
            cluster=cluster.cluster,
            size=cluster.size,
            typical=cluster.typical,
            traits=fitted[:SHOWN_TRAITS] + described[:SHOWN_TRAITS],
            links={name: view.links for name, view in views if view.links},
            support={name: view.support for name, view in views},
        )


def profiles(explanation: Explanation) -> list[Profile]:
    largest = sorted(explanation.clusters, key=lambda cluster: -cluster.size)
    n_views = len(largest[0].views) if largest else 1
    return [Profile.of(cluster) for cluster in largest[: min(MAX_PROFILES, MAX_PROFILE_CELLS // n_views)]]


class Report(BaseModel):
    job_id: str
    name: str | None
    finished_at: datetime
    dataset_id: str
    dataset_name: str | None
    model_job_id: str | None = Field(description="For a bulk predict, the job whose model it applied.")
    request: dict[str, Any] = Field(description="The body that repeats the job.")
    result: Result
    weights: ViewWeights
    convergence: Convergence
    k_scores: dict[str, list[float | None]] | None = Field(description="By column, if the number was chosen.")
    map: SampleMap | None
    profiles: list[Profile] | None = Field(description=f"Of the largest clusters, up to {MAX_PROFILES}.")
    warnings: list[str] = Field(description="The dataset's and the job's.")
    missing: dict[str, str] = Field(description="Why `map` or `profiles` is null.")
