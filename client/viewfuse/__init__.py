"""The Python client of a Viewfuse service."""

from viewfuse.client import Client
from viewfuse.errors import (
    Conflict,
    InvalidInput,
    JobFailed,
    LimitExceeded,
    NotFound,
    Unauthorized,
    Unavailable,
    ViewfuseError,
)
from viewfuse.resources import Dataset, Job, Labels, Sweep

__all__ = [
    "Client",
    "Conflict",
    "Dataset",
    "InvalidInput",
    "Job",
    "JobFailed",
    "Labels",
    "LimitExceeded",
    "NotFound",
    "Sweep",
    "Unauthorized",
    "Unavailable",
    "ViewfuseError",
]
