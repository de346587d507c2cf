"""Finds the methods: every module in a family's folder that defines `METHOD`."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Any

from viewfuse_engine import methods
from viewfuse_engine.errors import InputError
from viewfuse_engine.methods.declaration import Method


@cache
def all_methods() -> dict[str, Method[Any]]:
    names = [found.name for found in pkgutil.walk_packages(methods.__path__, f"{methods.__name__}.")]
    declared = [module.METHOD for module in map(import_module, names) if hasattr(module, "METHOD")]
    return {method.id: method for method in sorted(declared, key=lambda method: (method.family, method.id))}


def find(method_id: str) -> Method[Any]:
    if method_id not in all_methods():
        message = f"There is no method '{method_id}'. The methods are: {', '.join(all_methods())}."
        raise InputError("unknown_method", message, parameter="method")
    return all_methods()[method_id]
