"""The one kind of thing that Redis holds: a dataset, job, sweep, upload or internal task."""

import secrets
from datetime import UTC, datetime
from typing import Any, Literal, Self

import orjson
from pydantic import BaseModel

FORMAT_VERSION = 1

Kind = Literal["dataset", "job", "sweep", "upload", "task"]
Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Queue = Literal["cpu", "gpu", "ingest", "quick"]
QUEUES: tuple[Queue, ...] = ("cpu", "gpu", "ingest", "quick")


def new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(10)}"


class Record(BaseModel):
    """Stored as a hash with each field in JSON. `transitions.lua` makes every change."""

    format_version: int = FORMAT_VERSION
    id: str
    kind: Kind
    owner: str
    name: str | None = None
    # The worker's function that it runs. A record without one has succeeded on arrival, and keeps its inbox.
    action: str | None = None
    queue: Queue = "cpu"
    needs_torch: bool = False
    spec: dict[str, Any] = {}
    # Ids of records that must end before it starts, and that cannot be deleted until it ends.
    needs: list[str] = []
    # It is cancelled and deleted with this record.
    parent: str | None = None
    # Values, by field, under which lists can find it.
    filters: dict[str, str] = {}
    # A folder of uploaded files, discarded when it ends.
    inbox: str | None = None
    inbox_bytes: int = 0
    # Whether its files must survive a power cut.
    durable: bool = True
    timeout_seconds: float | None = None
    expires_in: float | None = None
    webhook: dict[str, Any] | None = None
    request_id: str | None = None

    status: Status = "queued"
    sequence: int = 0
    # Rises with every change.
    version: int = 0
    attempts: int = 0
    # How many of its needs have yet to end.
    pending: int = 0
    # Names the running attempt, and the folder that it writes.
    token: str | None = None
    progress: dict[str, Any] | None = None
    result: dict[str, Any] = {}
    error: dict[str, Any] | None = None
    delivery: dict[str, Any] | None = None
    # The winning attempt's files.
    folder: str = ""
    stored_bytes: int = 0
    # Milliseconds on Redis's clock.
    created_ms: int = 0
    started_ms: int | None = None
    finished_ms: int | None = None
    expires_ms: int | None = None

    @property
    def ended(self) -> bool:
        return self.status not in ("queued", "running")

    @property
    def times(self) -> dict[str, datetime | None]:
        moments = {
            "created_at": self.created_ms,
            "started_at": self.started_ms,
            "finished_at": self.finished_ms,
            "expires_at": self.expires_ms,
        }
        return {name: datetime.fromtimestamp(ms / 1000, UTC) if ms else None for name, ms in moments.items()}

    @classmethod
    def from_hash(cls, fields: dict[str, str]) -> Self:
        values = {name: orjson.loads(text) for name, text in fields.items()}
        if values["format_version"] > FORMAT_VERSION:
            raise ValueError(f"{values['id']} was stored by a later release: upgrade Viewfuse to read it")
        return cls.model_validate(values)


def to_hash(values: dict[str, Any]) -> dict[str, str]:
    return {name: orjson.dumps(value).decode() for name, value in values.items() if value is not None}
