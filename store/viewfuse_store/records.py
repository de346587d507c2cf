"""Reads records, and changes them through `transitions.lua`."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, Literal

import orjson
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from viewfuse_store.record import Kind, Queue, Record, Status, new_id, to_hash
from viewfuse_store.settings import Settings

# Each message is a record's id.
CHANGES_CHANNEL = "vf:changes"
ENDINGS_CHANNEL = "vf:endings"
# A list filtered by status stops after this many records, and gives a cursor to go on from.
MAX_SCANNED = 5_000

Index = Literal["garbage", "expiry", "ended", "webhooks"]


def connect(settings: Settings) -> Any:
    """A Redis client. Its one retry replaces a connection that a restart of Redis has broken."""
    pool = BlockingConnectionPool.from_url(
        str(settings.redis_url),
        max_connections=32,
        timeout=10,
        socket_timeout=5,
        socket_connect_timeout=2,
        decode_responses=True,
        retry=Retry(NoBackoff(), 1),
    )
    return Redis.from_pool(pool)


class Refused(Exception):
    """A submission that was not taken; `record_id` is the record that caused it."""

    def __init__(self, code: str, record_id: str) -> None:
        super().__init__(code)
        self.code = code
        self.record_id = record_id


@dataclass(frozen=True)
class Idempotency:
    key: str
    fingerprint: str


class Records:
    def __init__(self, settings: Settings) -> None:
        self.redis = connect(settings)
        self._settings = settings
        self._lease_ms = int(settings.lease_seconds * 1000)
        self._script = self.redis.register_script((files(__package__) / "transitions.lua").read_text())

    async def get(self, record_id: str) -> Record | None:
        fields = await self.redis.hgetall(f"vf:record:{record_id}")
        return Record.from_hash(fields) if fields else None

    async def get_many(self, ids: Sequence[str]) -> list[Record]:
        """Those that exist, in the order given."""
        pipeline = self.redis.pipeline(transaction=False)
        for record_id in ids:
            pipeline.hgetall(f"vf:record:{record_id}")
        return [Record.from_hash(fields) for fields in await pipeline.execute() if fields]

    async def page(
        self,
        kind: Kind,
        owner: str | None,
        limit: int,
        before: int | None = None,
        status: Status | None = None,
        **filters: str,
    ) -> tuple[list[Record], int | None]:
        """Newest first, with the `before` of the next page. With no owner, everyone's."""
        listing = _list_key(kind, owner, *next(iter(filters.items()), ()))
        found: list[Record] = []
        batch = limit + 1 if status is None else 250
        for _ in range(0, MAX_SCANNED, batch):
            newest = f"({before}" if before else "+inf"
            ids = await self.redis.zrange(
                listing, newest, "-inf", desc=True, byscore=True, offset=0, num=batch
            )
            for record in await self.get_many(ids):
                before = record.sequence
                if status in (None, record.status) and filters.items() <= record.filters.items():
                    found.append(record)
            if len(found) > limit:
                return found[:limit], found[limit - 1].sequence
            if len(ids) < batch:
                return found, None
        return found, before

    async def submit(self, records: Sequence[Record], idempotency: Idempotency | None = None) -> str:
        """Add all or none, each after those it needs. Gives the id of the last, or of its earlier twin."""
        main = records[-1]
        own = {record.id for record in records}
        wanted = {other for record in records for other in (*record.needs, record.parent) if other}
        # An owner at their limits can still read results and predict.
        limited = main.kind != "task"
        code, record_id = await self._run(
            "submit",
            id=main.id,
            owner=main.owner,
            records=[{"fields": to_hash(record.model_dump()), "lists": _lists(record)} for record in records],
            outside_needs=sorted(wanted - own),
            inbox=main.inbox,
            inbox_bytes=main.inbox_bytes,
            idempotency=idempotency and f"vf:idempotency:{main.owner}:{_digest(idempotency.key)}",
            fingerprint=idempotency and _digest(idempotency.fingerprint),
            max_queued=self._settings.max_queued if limited else None,
            max_stored=int(self._settings.max_stored_bytes) if limited else None,
        )
        if code != "ok":
            raise Refused(code, record_id)
        return record_id

    async def claim(self, queue: Queue, worker: str, torch: bool = True) -> tuple[Record, int] | None:
        """Start an attempt at the next record. Also gives how many records the worker is now running."""
        token = new_id("files")
        claimed = await self._run(
            "claim", queue=queue, worker=worker, torch=torch, token=token, lease_ms=self._lease_ms
        )
        if not claimed:
            return None
        flat, running = claimed
        return Record.from_hash(dict(zip(flat[::2], flat[1::2], strict=True))), running

    async def renew(self, attempt: Record, progress: dict[str, Any] | None = None) -> int:
        """Gives how many records the worker is running, or 0 if the attempt must stop."""
        fields = to_hash({"progress": progress})
        return await self._run("renew", id=attempt.id, token=attempt.token, lease_ms=self._lease_ms, **fields)

    async def finish(self, attempt: Record, status: Status, stored_bytes: int = 0, **fields: Any) -> bool:
        """End the record and set `fields` on it, unless the attempt has lost it."""
        fence = {"id": attempt.id, "token": attempt.token}
        return bool(
            await self._run(
                "finish", **fence, status=status, stored_bytes=stored_bytes, fields=to_hash(fields)
            )
        )

    async def release(self, attempt: Record, lost: bool) -> None:
        """Hand the record back to its queue. The third `lost` attempt fails it."""
        await self._run("release", id=attempt.id, token=attempt.token, lost=lost)

    async def expire_leases(self) -> list[str]:
        return await self._run("expire_leases")

    async def rescue(self, queue: Queue, error: dict[str, str]) -> None:
        """For a queue that no worker with torch serves: move what can run on the CPU there, and fail the rest."""
        await self._run("rescue", queue=queue, error=error)

    async def cancel(self, record_id: str) -> None:
        await self._run("cancel", id=record_id)

    async def delete(self, record_id: str) -> str | None:
        """Cancel and delete it with its children, or give the id of an unfinished record that needs it."""
        return await self._run("delete", id=record_id) or None

    async def reserve(self, folder: str, seconds: float, again: bool = False) -> None:
        """Have a folder swept after `seconds`, unless a record has been given it by then."""
        await self._run("reserve", folder=folder, ms=int(seconds * 1000), again=again)

    async def take_due(
        self, index: Index, hold_seconds: float, age_seconds: float = 0, limit: int = 200
    ) -> list[str]:
        times = {"hold_ms": int(hold_seconds * 1000), "age_ms": int(age_seconds * 1000)}
        return await self._run("take_due", index=f"vf:{index}", limit=limit, **times)

    async def note_swept(self, folder: str) -> None:
        await self.redis.zrem("vf:garbage", folder)

    async def note_delivery(
        self, record_id: str, delivery: dict[str, Any], retry_seconds: float | None
    ) -> None:
        retry_ms = retry_seconds and int(retry_seconds * 1000)
        await self._run("note_delivery", id=record_id, retry_ms=retry_ms, **to_hash({"delivery": delivery}))

    async def counters(self, name: Literal["depth", "usage", "stats"]) -> dict[str, int]:
        return {field: int(count) for field, count in (await self.redis.hgetall(f"vf:{name}")).items()}

    async def _run(self, operation: str, **arguments: Any) -> Any:
        given = {name: value for name, value in arguments.items() if value is not None}
        return await self._script(args=[operation, orjson.dumps(given)])


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _list_key(kind: Kind, owner: str | None, field: str = "", value: str = "") -> str:
    return f"vf:list:{kind}:{owner or '*'}" + (f":{field}:{_digest(value)}" if field else "")


def _lists(record: Record) -> list[str]:
    filters = [(), *record.filters.items()]
    return [_list_key(record.kind, owner, *pair) for owner in (record.owner, None) for pair in filters]
