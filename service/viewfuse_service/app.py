"""Assembles the API. `python -m viewfuse_service.app` prints its OpenAPI document."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi_swagger import patch_fastapi
from pydantic.json_schema import models_json_schema
from starlette.exceptions import HTTPException

from viewfuse_engine.datasets.options import JsonDataset
from viewfuse_engine.methods import catalogue
from viewfuse_service import problems, upkeep
from viewfuse_service.backend import Backend
from viewfuse_service.gate import Gate
from viewfuse_service.routes import (
    construction,
    datasets,
    events,
    example,
    insights,
    jobs,
    methods,
    operations,
    predict,
    report,
    results,
    sweeps,
    uploads,
)
from viewfuse_service.routing import schema_ref
from viewfuse_service.web import console
from viewfuse_store import scratch
from viewfuse_store.settings import Settings

ROUTES = (
    datasets,
    construction,
    example,
    uploads,
    jobs,
    results,
    insights,
    report,
    events,
    predict,
    sweeps,
    methods,
    operations,
)
# Models that no route declares, because a worker parses those bodies or the gate writes them.
UNDECLARED_MODELS = (problems.ProblemDetails, JsonDataset, predict.BulkPredict)


class Service(FastAPI):
    def openapi(self) -> dict[str, Any]:
        if self.openapi_schema is None:
            document = super().openapi()
            modes = [(model, "validation") for model in UNDECLARED_MODELS]
            _, extra = models_json_schema(modes, ref_template="#/components/schemas/{model}")  # type: ignore[arg-type]
            document["components"]["schemas"] = extra["$defs"] | document["components"]["schemas"]
            document["components"]["securitySchemes"] = {"apiKey": {"type": "http", "scheme": "bearer"}}
            document["security"] = [{"apiKey": []}, {}]
        return super().openapi()


def create_app(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Backend]]:
        scratch.claim(settings.data_dir)
        catalogue.all_methods()
        backend = app.state.backend = Backend(settings)
        # Opens Celery's connection before a request has to.
        backend.wake("quick")
        tasks = [asyncio.create_task(work) for work in (backend.watcher.listen(), *upkeep.chores(backend))]
        yield {"backend": backend}
        for task in tasks:
            task.cancel()
        await backend.close()

    problem = {"content": {problems.MEDIA_TYPE: {"schema": schema_ref(problems.ProblemDetails)}}}
    app = Service(
        title="Viewfuse",
        summary="Multi-view clustering: upload views, run a job, fetch labels, view weights and the curve.",
        version=version("viewfuse"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        swagger_ui_oauth2_redirect_url=None,
        generate_unique_id_function=lambda route: route.name,
        responses={"default": {"description": "An error", **problem}},
        exception_handlers={HTTPException: problems.handle, RequestValidationError: problems.handle},
    )
    app.add_middleware(Gate)
    for module in ROUTES:
        app.include_router(module.router)
    console.add_to(app)
    patch_fastapi(app, redirect_from_root_to_docs=False, swagger_ui_parameters={"tryItOutEnabled": True})
    return app


if __name__ == "__main__":
    print(json.dumps(create_app(Settings()).openapi(), indent=1))
