"""Sends a fit to the CPU or a GPU, and rescues those that wait for a kind of worker that has gone."""

import time
from collections.abc import Sequence

from viewfuse_engine.errors import InputError
from viewfuse_engine.spec import Plan
from viewfuse_service.backend import Backend
from viewfuse_store import presence
from viewfuse_store.presence import Worker
from viewfuse_store.record import Queue

# A job waits this many leases for its kind of worker to come back, which is time enough for a restart.
PATIENCE_LEASES = 4

START_GPU = "Start one with `viewfuse worker --device cuda`, or leave `device` out."
START_TORCH = (
    "Install it with `pip install '.[torch]'` in a clone and start `viewfuse worker`, or use the method auto."
)


def needs_torch(planned: Plan) -> bool:
    return "cuda" in planned.method.capabilities.devices


def queue_for(planned: Plan, device: str, large: bool, workers: Sequence[Worker]) -> Queue:
    """`large` is whether the job has enough samples to gain from a GPU."""
    method = planned.method.id
    if not needs_torch(planned):
        if device == "cuda":
            raise _refusal(f"{method} runs on the CPU only. Leave `device` out.")
        return "cpu"
    on_gpu, on_cpu = _serves(workers, "gpu"), _serves(workers, "cpu")
    if device == "cuda" and not on_gpu:
        raise _refusal(f"No GPU worker is alive. {START_GPU}")
    if device == "cuda" or (device == "auto" and on_gpu and (large or not on_cpu)):
        return "gpu"
    if not on_cpu:
        message = f"{method} needs torch, and no CPU worker that has it is alive. {START_TORCH}"
        raise InputError("torch_unavailable", message, parameter="method")
    return "cpu"


class Rescue:
    """A chore. What need not run on a GPU moves to the CPU; what nobody can run fails."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._lacking_since: dict[Queue, float] = {}

    async def step(self) -> None:
        records, patience = self._backend.records, PATIENCE_LEASES * self._backend.settings.lease_seconds
        # Should Redis fail here, the wait starts anew: workers need time to announce themselves again.
        before, self._lacking_since = self._lacking_since, {}
        workers, now = await presence.alive(records.redis), time.monotonic()
        for queue, error in _lacking(workers).items():
            self._lacking_since[queue] = before.get(queue, now)
            if now - self._lacking_since[queue] >= patience:
                await records.rescue(queue, error)


def _lacking(workers: Sequence[Worker]) -> dict[Queue, dict[str, str]]:
    """With no CPU worker at all, a job that needs torch waits for one as any other does."""
    errors: dict[Queue, dict[str, str]] = {}
    if not _serves(workers, "gpu"):
        errors["gpu"] = {"code": "device_unavailable", "detail": f"The last GPU worker has gone. {START_GPU}"}
    if not _serves(workers, "cpu") and any(worker.queue == "cpu" for worker in workers):
        errors["cpu"] = {
            "code": "torch_unavailable",
            "detail": f"No worker with torch is left. {START_TORCH}",
        }
    return errors


def _serves(workers: Sequence[Worker], queue: Queue) -> bool:
    return any(worker.queue == queue and worker.torch for worker in workers)


def _refusal(message: str) -> InputError:
    return InputError("device_unavailable", message, parameter="device")
