"""What a suite is given."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.figures import Figures
from benchmarks.inputs import Labelled, load
from benchmarks.peers.calling import Peers


@dataclass
class Bench:
    figures: Figures
    peers: Peers | None
    # A folder of labelled data sets, as docs/benchmarks.md describes.
    data: Path | None
    only: str

    def wants(self, case: str) -> bool:
        return bool(re.search(self.only, case))

    def real(self, *names: str) -> Iterator[Labelled]:
        """The sets of these names; by default those of `recorded`, or else all. Without a folder there are none."""
        if self.data:
            every = self.recorded or [path.stem for path in self.data.glob("*.npz")]
            yield from (load(self.data / f"{name}.npz") for name in names or sorted(every))

    @property
    def recorded(self) -> dict[str, dict[str, float]]:
        """NMI by set and peer, if the folder has a record of them."""
        path = self.data / "peers.json"
        return json.loads(path.read_text()) if path.exists() else {}
