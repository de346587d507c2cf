"""The catalogue of methods."""

from functools import cache
from typing import Any

from pydantic import BaseModel

from viewfuse_engine.errors import InputError
from viewfuse_engine.methods import catalogue
from viewfuse_engine.methods.declaration import Capabilities
from viewfuse_service.problems import Problem
from viewfuse_service.routing import v1_router
from viewfuse_service.schemas import Listing

router = v1_router("methods")


class Method(BaseModel):
    id: str
    family: str
    summary: str
    reference: str
    capabilities: Capabilities
    params_schema: dict[str, Any]


@router.get("/methods")
async def list_methods() -> Listing[Method]:
    return Listing(items=[_described(method_id) for method_id in catalogue.all_methods()])


@router.get("/methods/{method_id}")
async def get_method(method_id: str) -> Method:
    try:
        return _described(method_id)
    except InputError as error:
        raise Problem(404, "not_found", str(error)) from None


@cache
def _described(method_id: str) -> Method:
    method = catalogue.find(method_id)
    return Method.model_validate(vars(method) | {"params_schema": method.params.model_json_schema()})
