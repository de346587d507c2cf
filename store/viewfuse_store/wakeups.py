"""Celery's part: messages that carry nothing and only tell a worker to look at its queue in Redis.

So a lost or repeated message is harmless, and none needs a late acknowledgement or a result backend.
"""

from celery import Celery

from viewfuse_store.record import Queue
from viewfuse_store.settings import Settings

WAKE_TASK = "viewfuse.wake"


def celery_app(settings: Settings) -> Celery:
    url = str(settings.redis_url).replace("unix://", "redis+socket://", 1)
    app = Celery("viewfuse", broker=url, set_as_current=False)
    app.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={"socket_timeout": 10, "socket_connect_timeout": 2},
        # A busy worker must hold no message that an idle one could use.
        worker_prefetch_multiplier=1,
        worker_disable_prefetch=True,
        worker_enable_remote_control=False,
    )
    return app


def broker_queue(queue: Queue) -> str:
    """Also the key of the Redis list in which the messages wait."""
    return f"vf:wake:{queue}"


def wake(app: Celery, queue: Queue, count: int = 1) -> None:
    for _ in range(count):
        app.send_task(WAKE_TASK, queue=broker_queue(queue), ignore_result=True)
