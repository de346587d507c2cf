"""The shapes that several resources share."""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import AnyHttpUrl, BaseModel, ConfigDict, Field

from viewfuse_engine.datasets.options import TEN_YEARS
from viewfuse_engine.spec import FitSpec
from viewfuse_service.problems import Failure
from viewfuse_store.record import Record, Status

T = TypeVar("T")
Id = Annotated[str, Field(max_length=100)]


class Listing(BaseModel, Generic[T]):
    items: list[T]
    next_cursor: str | None = None


class Resource(BaseModel):
    id: str
    name: str | None
    owner: str
    error: Failure | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    expires_at: datetime | None


def resource_fields(record: Record) -> dict[str, Any]:
    return {
        "id": record.id,
        "name": record.name,
        "owner": record.owner,
        "error": record.error,
        **record.times,
    }


class Webhook(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: AnyHttpUrl = Field(description="It must be on the operator's allow-list.")
    secret: str = Field(
        pattern=r"^whsec_([A-Za-z0-9+/]{4}){8,21}([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$",
        description="`whsec_` and 24 to 64 random bytes in base64. It signs each delivery, and is never shown.",
    )


class Delivery(BaseModel):
    url: str
    status: Literal["pending", "delivered", "failed"] = "pending"
    attempts: int = 0
    last_error: str | None = None

    @classmethod
    def of(cls, record: Record) -> "Delivery | None":
        """It leaves out the webhook's secret."""
        return cls(url=record.webhook["url"], **(record.delivery or {})) if record.webhook else None


class RunOptions(BaseModel):
    """What every job takes, whatever it computes."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    name: str | None = Field(None, max_length=200)
    timeout_seconds: float | None = Field(
        None, gt=0, le=TEN_YEARS, description="Counted from when it starts."
    )
    expires_in: int | None = Field(
        None, ge=1, le=TEN_YEARS, description="Seconds from its end to its deletion."
    )
    webhook: Webhook | None = None


class JobRequest(RunOptions, FitSpec):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"dataset_id": "dataset_...", "n_clusters": 5}]}
    )

    dataset_id: Id
    device: Literal["auto", "cpu", "cuda"] = "auto"
    align_to: Id | None = Field(
        None, description="A finished job whose cluster numbers to keep, matched on shared sample ids."
    )


class Progress(BaseModel):
    stage: str
    fraction: float | None = Field(description="How much of this stage is done, where that is known.")


class Job(FitSpec, Resource):
    status: Status
    progress: Progress | None
    warnings: list[str]
    attempts: int
    dataset_id: str
    device: str
    timeout_seconds: float | None
    align_to: str | None
    model_job_id: str | None = Field(description="For a bulk predict, the job whose model it applies.")
    webhook: Delivery | None

    @classmethod
    def of(cls, record: Record) -> "Job":
        return cls(
            **resource_fields(record),
            **record.spec["fit"],
            status=record.status,
            progress=record.progress,
            warnings=record.result.get("warnings", []),
            attempts=record.attempts,
            dataset_id=record.spec["dataset_id"],
            device=record.spec["device"],
            timeout_seconds=record.timeout_seconds,
            align_to=record.spec.get("align_to"),
            model_job_id=record.spec.get("model_job_id"),
            webhook=Delivery.of(record),
        )


class Labels(BaseModel):
    ids: list[str]
    labels: list[int] = Field(description="Numbered from 0 by falling size, unless aligned; -1 is noise.")
    confidence: list[float] | None
