"""What a reader is given."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from viewfuse_engine.datasets.options import ViewOptions
from viewfuse_engine.datasets.source import Budget


@dataclass(frozen=True)
class Hints:
    """What is known of a table before it is read."""

    options: ViewOptions
    # Columns whose exact spelling matters, even where they look like numbers.
    verbatim: frozenset[str | int] = frozenset()
    # The column names of the fit, when new samples are read.
    expected_names: frozenset[str] = frozenset()
    named_in_options: bool = False


@dataclass(frozen=True)
class Request:
    path: Path
    # The user's name for the file, for messages only.
    file: str
    budget: Budget
    scratch: Path
    # By the name inside a container, or "".
    hints: Callable[[str], Hints]
    ignored: Callable[[str], bool]

    def scratch_file(self) -> Path:
        return self.scratch / uuid4().hex
