"""The two ways in which the engine stops on purpose."""


class InputError(Exception):
    """The data or the request is at fault, so running it again cannot help.

    `code` is stable, for programs. The message names the cause and the remedy, for people. `where` repeats
    the place as fields: `file`, `view`, `row`, `column` or `parameter`.
    """

    def __init__(self, code: str, message: str, **where: str | int) -> None:
        super().__init__(message)
        self.code = code
        self.where = where


class Cancelled(Exception):
    """Raised by a progress listener to end a fit between iterations."""
