"""The connections that an API process keeps."""

from concurrent.futures import ThreadPoolExecutor

from viewfuse_service.watcher import Watcher
from viewfuse_store import files, wakeups
from viewfuse_store.record import Queue
from viewfuse_store.records import Records
from viewfuse_store.settings import Settings

# A woken slot works until its queue is empty, so this many messages are enough for a long queue.
MAX_WAKEUPS = 64


class Backend:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.records = Records(settings)
        self.files = files.connect(settings)
        self.watcher = Watcher(self.records)
        self._celery = wakeups.celery_app(settings)
        self._publisher = ThreadPoolExecutor(1)

    def wake(self, queue: Queue, count: int = 1) -> None:
        """It does not wait, and a failure is no error: the upkeep sends whatever is missing."""
        self._publisher.submit(wakeups.wake, self._celery, queue, min(count, MAX_WAKEUPS))

    async def close(self) -> None:
        self._publisher.shutdown(wait=False, cancel_futures=True)
        await self.records.redis.aclose()
