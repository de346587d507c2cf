"""Serves the console: static files that call /v1 as any client does, and so need no key themselves."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from viewfuse_service.web import BASE_POLICY, STATIC, page_headers

POLICY = f"{BASE_POLICY}; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'"


class _Revalidated(StaticFiles):
    """After an upgrade a browser must not mix the modules of two versions."""

    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers["Cache-Control"] = "no-cache"
        return response


def add_to(app: FastAPI) -> None:
    app.add_api_route("/", _console, include_in_schema=False)
    app.mount("/static", _Revalidated(directory=STATIC))


async def _console() -> Response:
    return FileResponse(Path(__file__).with_name("console.html"), headers=page_headers(POLICY))
