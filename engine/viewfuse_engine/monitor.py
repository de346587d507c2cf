"""How a running fit reports on itself, and how it is stopped."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Curve:
    """The objective after each iteration of one run; `series` holds further curves."""

    values: list[float] = field(default_factory=list)
    series: dict[str, list[float]] = field(default_factory=dict)
    converged: bool = False


class Monitor:
    """Calls `listener` at every tick and step. The listener may raise `Cancelled`."""

    def __init__(self, listener: Callable[["Monitor"], None] = lambda _: None) -> None:
        self._listener = listener
        self.stage = "starting"
        self.fraction: float | None = None
        self.curve = Curve()
        self.warnings: list[str] = []

    def tick(self, stage: str | None = None, fraction: float | None = None) -> None:
        """A chance to stop. It may also name the stage, and say how much of that stage is done."""
        if stage is not None:
            self.stage, self.fraction = stage, fraction
        self._listener(self)

    def restart(self) -> Curve:
        """Begin the curve of another run; later steps go to it."""
        self.curve = Curve()
        return self.curve

    def step(self, value: float, **series: float) -> None:
        """Record one iteration."""
        self.curve.values.append(float(value) + 0.0)  # never -0.0
        for name, point in series.items():
            self.curve.series.setdefault(name, []).append(float(point))
        self._listener(self)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def nested(self) -> "Monitor":
        """For a fit inside this one: it can be stopped, but its curve and warnings stay its own."""
        return Monitor(lambda _: self.tick())
