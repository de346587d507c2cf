"""Which workers are alive, and what they can run."""

import time
from typing import Any

from pydantic import BaseModel, Field

from viewfuse_store.record import Queue

KEY = "vf:workers"


class Worker(BaseModel):
    """One slot of a worker process: it runs one task at a time."""

    id: str
    host: str
    queue: Queue
    pid: int
    runner_pid: int
    cores: int
    job_memory: int = Field(description="The bytes that one job may use.")
    torch: bool = Field(False, description="Whether it can run the tensor and deep methods.")
    busy: bool = False


async def announce(redis: Any, worker: Worker, seconds: float) -> None:
    pipeline = redis.pipeline(transaction=False)
    pipeline.set(f"{KEY}:{worker.id}", worker.model_dump_json(), px=int(seconds * 1000))
    pipeline.zadd(KEY, {worker.id: time.time()})
    # The entry above decides who is alive. This only keeps the index short, so clocks need not agree.
    pipeline.zremrangebyscore(KEY, "-inf", time.time() - 3600)
    await pipeline.execute()


async def withdraw(redis: Any, worker_id: str) -> None:
    await redis.delete(f"{KEY}:{worker_id}")


async def alive(redis: Any) -> list[Worker]:
    ids = await redis.zrange(KEY, 0, -1)
    entries = await redis.mget([f"{KEY}:{worker_id}" for worker_id in sorted(ids)]) if ids else []
    return [Worker.model_validate_json(entry) for entry in entries if entry]
