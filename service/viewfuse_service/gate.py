"""What happens around every request: who is asking and how much they may send, before any body is read."""

import hmac
import logging
import re
import secrets
import time
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from viewfuse_service.backend import Backend
from viewfuse_service.problems import Problem, as_problem
from viewfuse_store import keys
from viewfuse_store.settings import DEFAULT_OWNER, Settings, is_loopback

MAX_SPEC_BYTES = 1_000_000
DATA_ROUTES = re.compile(r"/v1/(uploads|datasets|jobs/[^/]+/predict)")
PROBES = ("/healthz", "/readyz")

log = logging.getLogger("viewfuse.api")


@dataclass(frozen=True)
class Caller:
    owner: str
    admin: bool


OPERATOR = Caller(DEFAULT_OWNER, admin=True)


class Gate:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, state, status = time.perf_counter(), scope["state"], None
        state["request_id"] = secrets.token_hex(8)

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                added = {"X-Request-Id": state["request_id"], "X-Content-Type-Options": "nosniff"}
                MutableHeaders(scope=message).update(added)
            await send(message)

        try:
            headers, backend = Headers(scope=scope), state["backend"]
            if scope["path"].startswith(("/v1", "/metrics")):
                state["caller"] = await _identify(backend, headers)
            limit = _body_limit(backend.settings, scope["path"], headers)
            await self._app(scope, _limited(receive, headers, *limit), send_with_headers)
        except Exception as error:
            if status is not None:
                raise
            await as_problem(error).response()(scope, receive, send_with_headers)
        finally:
            _log(scope, status, time.perf_counter() - started)
        return None


async def _identify(backend: Backend, headers: Headers) -> Caller:
    settings, redis = backend.settings, backend.records.redis
    scheme, _, secret = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer" and (secret := secret.strip()):
        if settings.api_key and hmac.compare_digest(keys.digest(secret), keys.digest(settings.api_key)):
            return OPERATOR
        if key := await keys.verify(redis, secret):
            return Caller(key.owner, key.admin)
    if settings.api_key or not is_loopback(settings.host) or await keys.exist(redis):
        detail = "Send a valid API key in the header Authorization: Bearer KEY."
        raise Problem(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})
    _refuse_other_sites(headers)
    return OPERATOR


def _refuse_other_sites(headers: Headers) -> None:
    """With no key, any page in the user's browser could otherwise reach this port, by form or DNS rebinding."""
    host = headers.get("host", "")
    if not is_loopback(re.sub(r":\d+$", "", host)):
        raise Problem(403, "foreign_host", "With no API key set, only localhost is served. Add a key.")
    if headers.get("origin") not in (None, f"http://{host}"):
        raise Problem(
            403, "foreign_origin", "With no API key set, other sites' pages are refused. Add a key."
        )


def _body_limit(settings: Settings, path: str, headers: Headers) -> tuple[int, str]:
    if not DATA_ROUTES.fullmatch(path):
        return MAX_SPEC_BYTES, "Data goes to /v1/datasets."
    if path != "/v1/uploads" and not headers.get("content-type", "").lower().startswith("multipart/"):
        return settings.max_json_bytes, "Send files, or have the operator raise VIEWFUSE_MAX_JSON_BYTES."
    return settings.max_upload_bytes, "Compress it, or have the operator raise VIEWFUSE_MAX_UPLOAD_BYTES."


def _limited(receive: Receive, headers: Headers, limit: int, remedy: str) -> Receive:
    """Starlette's own limiter would replace the problem document with plain text."""
    received = 0

    def check(size: int) -> None:
        if size > limit:
            raise Problem(413, "too_large", f"The body may have at most {limit:,} bytes. {remedy}")

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    check(int(headers.get("content-length", 0)))
    return counting


def _log(scope: Scope, status: int | None, seconds: float) -> None:
    state = scope["state"]
    fields = {
        "request_id": state["request_id"],
        "method": scope["method"],
        "path": scope["path"],
        "status": status,
        "ms": round(seconds * 1000, 1),
        "owner": state["caller"].owner if "caller" in state else None,
    }
    log.log(logging.DEBUG if scope["path"] in PROBES else logging.INFO, "request", extra={"fields": fields})
