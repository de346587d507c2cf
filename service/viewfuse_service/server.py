"""Runs the API under uvicorn. `python -m viewfuse_service.server SOCKET` serves an inherited socket."""

import socket
import sys

import uvicorn
from fastapi import FastAPI

from viewfuse_service.app import create_app
from viewfuse_store import logs
from viewfuse_store.settings import Settings


class _Server(uvicorn.Server):
    def __init__(self, app: FastAPI) -> None:
        # Longer than common proxies keep an idle connection, so that they never reuse a closed one.
        timeouts = {"timeout_keep_alive": 130, "timeout_graceful_shutdown": 5}
        super().__init__(uvicorn.Config(app, log_config=None, access_log=False, ws="none", **timeouts))  # type: ignore[arg-type]
        self._app = app

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._app.state.backend.watcher.close()
        await super().shutdown(sockets)


def run(settings: Settings, listener: socket.socket) -> None:
    logs.configure(settings.log_level)
    _Server(create_app(settings)).run([listener])


if __name__ == "__main__":
    run(Settings(), socket.socket(fileno=int(sys.argv[1])))
