"""Requests that are safe to repeat, and are repeated while the service is away."""

import json
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx

from viewfuse.errors import BY_STATUS, Unavailable, ViewfuseError

# Short enough for the proxies that usually stand in between.
WAIT_SECONDS = 50
BLOCK_BYTES = 1 << 20


class Connection:
    def __init__(self, url: str, api_key: str | None, retry_seconds: float) -> None:
        self._http = httpx.Client(
            base_url=url.rstrip("/") + "/v1/",
            headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
            timeout=httpx.Timeout(660, connect=10),
            # A proxy from the environment cannot reach this machine's own service.
            trust_env=httpx.URL(url).host not in ("localhost", "127.0.0.1", "::1"),
        )
        self._retry_seconds = retry_seconds

    def close(self) -> None:
        self._http.close()

    def json(self, method: str, path: str, /, **request: Any) -> Any:
        return self.send(method, path, **request).json()

    def send(
        self, method: str, path: str, /, wait: int | None = None, file: Path | None = None, **request: Any
    ) -> httpx.Response:
        """Every try of a POST carries the same Idempotency-Key, so it creates at most one thing."""
        headers = {"Idempotency-Key": uuid.uuid4().hex} if method == "POST" else {}
        headers |= {} if wait is None else {"Prefer": f"wait={wait}"}
        headers |= {"Content-Length": str(file.stat().st_size)} if file else {}
        pause, paused = 0.1, 0.0
        while True:
            try:
                reply = self._http.request(
                    method, path, headers=headers, content=_blocks(file) if file else None, **request
                )
                if reply.is_success:
                    return reply
                error = _error(reply)
            except httpx.TransportError as failure:
                detail = f"Cannot reach Viewfuse at {self._http.base_url.join('..')} ({failure})."
                error = Unavailable({"code": "unreachable", "detail": detail})
            if error.code == "not_ready" and wait:
                continue
            if not isinstance(error, Unavailable) or paused >= self._retry_seconds:
                raise error
            time.sleep(pause)
            pause, paused = min(2 * pause, 5), paused + pause

    def events(self, path: str) -> Iterator[dict[str, Any]]:
        """The data of each server-sent event, until the stream ends or breaks."""
        with suppress(httpx.TransportError), self._http.stream("GET", path) as reply:
            for line in reply.iter_lines():
                # iter_lines also splits at Unicode's line breaks, which users' text may hold.
                with suppress(json.JSONDecodeError):
                    if line.startswith("data:"):
                        yield json.loads(line.removeprefix("data:"))


def _blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(BLOCK_BYTES), b"")


def _error(reply: httpx.Response) -> ViewfuseError:
    from_service = reply.headers.get("content-type") == "application/problem+json"
    plain = {
        "code": "http_error",
        "detail": f"{reply.url} answered {reply.status_code} {reply.reason_phrase}.",
    }
    return BY_STATUS.get(reply.status_code, ViewfuseError)(reply.json() if from_service else plain)
