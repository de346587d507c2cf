"""Calls a peer in the peers' own interpreter, as they pin libraries that Viewfuse does not use."""

import pickle
import subprocess
from typing import Any

import numpy as np

from benchmarks.figures import Beside
from benchmarks.inputs import Labelled
from benchmarks.measuring import Measure


class Peers:
    def __init__(self, python: str) -> None:
        command = [python, "-m", "benchmarks.peers.answering"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def call(self, module: str, function: str, *arguments: Any) -> Measure:
        pickle.dump((module, function, arguments), self._process.stdin)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)

    def cluster(self, peer: str, data: Labelled) -> Beside | None:
        """None if the peer fails on this data."""
        found = self.call("clusterers", "cluster", peer, data.views, data.presence, data.k)
        if not isinstance(found.value, np.ndarray):
            print(f"{peer} fails on {data.name}: {found.value}")
            return None
        found.score = data.nmi(found.value)
        return Beside("peer", peer, found)

    def score(self, peer: str, data: Labelled) -> float:
        """Its NMI in one run, or NaN if it fails."""
        found = self.call("clusterers", "cluster", peer, data.views, data.presence, data.k, False)
        return data.nmi(found.value) if isinstance(found.value, np.ndarray) else np.nan
