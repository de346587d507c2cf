"""Prints and saves each timing beside its peer or floor, and names the worst gaps at the end."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from benchmarks.measuring import Measure

FOLDER = Path("bench-results")
AIM = 2
# Ten times the rows, with room for a logarithm and for caches.
STEEP = 15
WORST_FLOORS = 10


@dataclass
class Beside:
    """A peer does the same job. A floor does only a part of it, and cannot be beaten by much."""

    kind: Literal["peer", "floor"]
    name: str
    measure: Measure


@dataclass
class Figure:
    case: str
    n: int
    ours: Measure
    beside: Beside | None
    # Its time over that of the same case with a tenth of the rows.
    growth: float | None

    @property
    def speed(self) -> float:
        return self.beside.measure.seconds / self.ours.seconds

    def __str__(self) -> str:
        line = f"{self.case:52}{self.n:>11,}{_cells(self.ours)}"
        line += f"{self.growth:6.1f}x n/10" if self.growth else " " * 12
        if self.beside:
            ratio = (
                f"{self.speed:.1f}x as fast"
                if self.beside.kind == "peer"
                else f"{1 / self.speed:.2f}x the floor"
            )
            line += f" | {self.beside.name:22}{_cells(self.beside.measure)}  {ratio}"
        return line


class Figures:
    def __init__(self, suite: str) -> None:
        self._path = FOLDER / f"{suite}.json"
        self.all: list[Figure] = []

    def add(self, case: str, n: int, ours: Measure, beside: Beside | None = None) -> None:
        tenth = [figure.ours.seconds for figure in self.all if (figure.case, figure.n) == (case, n // 10)]
        for measure in (ours, *([beside.measure] if beside else [])):
            measure.value = None
        self.all.append(Figure(case, n, ours, beside, ours.seconds / tenth[0] if tenth else None))
        print(self.all[-1], flush=True)
        _save(self._path, [asdict(figure) for figure in self.all])


class Scores:
    """Prints a table of scores a row at a time, and saves it."""

    def __init__(self, title: str) -> None:
        self._path = FOLDER / f"{title}.json"
        self.rows: dict[str, dict[str, float]] = {}
        print(f"\n{title}")

    def add(self, name: str, row: dict[str, float]) -> None:
        if not self.rows:
            print(" " * 26, *(f"{column:>10}" for column in row))
        self.rows[name] = row
        print(f"{name:26}", *(f"{value:10.3f}" for value in row.values()), flush=True)
        _save(self._path, self.rows)

    def summarise(self) -> None:
        """Over the rows that have a value."""
        columns = list(zip(*(row.values() for row in self.rows.values()), strict=True))
        for name, summary in (("mean", np.nanmean), ("least", np.nanmin), ("sum", np.nansum)):
            print(f"{name:26}", *(f"{summary(column):10.3f}" for column in columns))


def show_gaps(figures: list[Figure]) -> None:
    compared = sorted((figure for figure in figures if figure.beside), key=lambda figure: figure.speed)
    gaps = {
        f"Less than {AIM} times as fast as a peer": [
            figure for figure in compared if figure.beside.kind == "peer" and figure.speed < AIM
        ],
        f"Over {STEEP} times as long for 10 times the rows": [
            figure for figure in figures if (figure.growth or 0) > STEEP
        ],
        "Most seconds above a floor": sorted(
            (figure for figure in compared if figure.beside.kind == "floor"),
            key=lambda figure: figure.beside.measure.seconds - figure.ours.seconds,
        )[:WORST_FLOORS],
    }
    for title, found in gaps.items():
        if found:
            print(f"\n{title}", *found, sep="\n")


def _save(path: Path, value: object) -> None:
    FOLDER.mkdir(exist_ok=True)
    path.write_text(json.dumps(value, default=float))


def _cells(measure: Measure) -> str:
    score = " " * 8 if measure.score is None else f"{measure.score:8.3f}"
    return f"{measure.seconds:9.3f} s{measure.megabytes:6.0f} MB{score}"
