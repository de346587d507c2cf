"""A Celery worker for one queue: `python -m viewfuse_worker QUEUE SLOTS`.

Nothing numeric is imported here or in the pool's children: forking after OpenMP has run hangs the child.
"""

import ctypes
import multiprocessing
import os
import socket
import sys
import warnings
from typing import Any, cast

from celery import signals
from celery.exceptions import SecurityWarning

from viewfuse_store import logs, wakeups
from viewfuse_store.record import Queue
from viewfuse_store.settings import Settings
from viewfuse_worker.slot import Slot


def main(queue: Queue, slots: int) -> None:
    settings = Settings()
    app = wakeups.celery_app(settings)
    # Shared with the pool's children: SIGTERM reaches only their parent.
    stopping = multiprocessing.RawValue(ctypes.c_bool, False)
    name = f"{socket.gethostname()}:{os.getpid()}"
    slot = Slot(settings, queue, name, lambda: stopping.value)

    def stop(**_: Any) -> None:
        stopping.value = True

    def wake() -> None:
        slot.drain()

    app.task(name=wakeups.WAKE_TASK)(wake)
    signals.setup_logging.connect(lambda **_: logs.configure(settings.log_level), weak=False)
    signals.worker_process_init.connect(lambda **_: slot.open(), weak=False)
    signals.worker_process_shutdown.connect(lambda **_: slot.close(), weak=False)
    signals.worker_shutting_down.connect(stop, weak=False)
    # Celery warns root of what a pickled message could do; these are JSON only.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    worker = app.Worker(
        hostname=f"{queue}@{name}",
        queues=[wakeups.broker_queue(queue)],
        pool_cls="prefork",
        concurrency=slots,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    sys.exit(worker.exitcode)


if __name__ == "__main__":
    main(cast(Queue, sys.argv[1]), int(sys.argv[2]))
