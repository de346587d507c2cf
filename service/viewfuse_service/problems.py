"""Every error is an RFC 9457 problem with a stable `code`."""

import logging
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from obstore.exceptions import BaseError as BucketError
from pydantic import BaseModel, Field
from redis import RedisError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from viewfuse_engine.errors import InputError
from viewfuse_store.files import DISK_FULL

MEDIA_TYPE = "application/problem+json"
RETRY_SOON = {"Retry-After": "2"}

log = logging.getLogger("viewfuse.api")


class Failure(BaseModel):
    code: str = Field(description="Stable, for programs.")
    detail: str = Field(description="The cause and the remedy, for people.")
    file: str | None = None
    view: str | None = None
    row: int | str | None = None
    column: int | str | None = None
    parameter: str | None = None


class ProblemDetails(Failure):
    type: str = "about:blank"
    title: str
    status: int


class Problem(HTTPException):
    def __init__(
        self, status: int, code: str, detail: str, headers: dict[str, str] | None = None, **where: Any
    ) -> None:
        super().__init__(status, detail, headers)
        self.code = code
        self.where = where

    @classmethod
    def from_failure(cls, error: dict[str, Any]) -> "Problem":
        """What a worker's failure means for a request that was waiting on it."""
        return cls(
            {"disk_full": 507, "unavailable": 503, "internal_error": 500}.get(error["code"], 422), **error
        )

    def response(self) -> Response:
        status = HTTPStatus(self.status_code)
        body = ProblemDetails(
            title=status.phrase, status=status, code=self.code, detail=self.detail, **self.where
        )
        return Response(body.model_dump_json(exclude_none=True), status, self.headers, MEDIA_TYPE)


def as_problem(error: Exception) -> Problem:
    match error:
        case Problem():
            return error
        case InputError():
            return Problem(422, error.code, str(error), None, **error.where)
        case RequestValidationError():
            return _invalid(error)
        case HTTPException():
            code = HTTPStatus(error.status_code).name.lower()
            return Problem(error.status_code, code, error.detail, dict(error.headers or {}))
        case ClientDisconnect():
            return Problem(400, "incomplete_body", "The connection closed before the body ended.")
        case RedisError() | BucketError():
            log.warning("storage is unavailable: %s", error)
            return Problem(503, "unavailable", "The service cannot reach its storage. Try again.", RETRY_SOON)
        case FileNotFoundError():
            log.warning("a file is missing: %s", error)
            return Problem(
                410, "files_gone", "Its files are gone: it was deleted just now, or storage has lost them."
            )
        case OSError() if error.errno in DISK_FULL:
            return Problem(
                507, "disk_full", "The server's disk is full. Delete datasets or jobs, and try again."
            )
    log.error("request failed", exc_info=error)
    return Problem(500, "internal_error", "An internal error occurred. The service's log has more.")


async def handle(_: Request, error: Exception) -> Response:
    return as_problem(error).response()


def _invalid(error: RequestValidationError) -> Problem:
    """It leaves the input out, which may be huge, secret or not JSON."""
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return Problem(422, "invalid_request", f"The body is not valid JSON: {first['ctx']['error']}.")
    if isinstance(first.get("input"), bytes):
        return Problem(
            415, "unsupported_media_type", "Send JSON, with the header Content-Type: application/json."
        )
    # pydantic names each branch of a union that it tried; users know only the fields.
    fields = [
        str(part) for part in first["loc"][1:] if not any(mark in str(part) for mark in ("constrained-", "["))
    ]
    name = ".".join(fields) or first["loc"][0]
    return Problem(422, "invalid_request", f"{name}: {first['msg']}.", parameter=name)
