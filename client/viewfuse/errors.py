"""What the client raises."""

from typing import Any


class ViewfuseError(Exception):
    """`code` is stable. `problem` is the service's whole document, which may name the view, row or column."""

    def __init__(self, problem: dict[str, Any]) -> None:
        super().__init__(problem)
        self.problem = problem
        self.code: str = problem["code"]

    def __str__(self) -> str:
        return self.problem["detail"]


class InvalidInput(ViewfuseError):
    """The data or the request is at fault."""


class Unauthorized(ViewfuseError):
    """The API key is missing, wrong or revoked."""


class NotFound(ViewfuseError):
    """It does not exist, was deleted, or is another owner's."""


class Conflict(ViewfuseError):
    """It is not in a state that allows this."""


class LimitExceeded(ViewfuseError):
    """A limit on size, storage or queued jobs was reached."""


class Unavailable(ViewfuseError):
    """The service could not be reached, even after retries."""


class JobFailed(ViewfuseError):
    """A job or sweep failed or was cancelled."""


BY_STATUS: dict[int, type[ViewfuseError]] = {
    **dict.fromkeys((400, 415, 422), InvalidInput),
    **dict.fromkeys((401, 403), Unauthorized),
    **dict.fromkeys((404, 410), NotFound),
    409: Conflict,
    **dict.fromkeys((413, 429, 507), LimitExceeded),
    **dict.fromkeys((502, 503, 504), Unavailable),
}
