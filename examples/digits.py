"""Cluster the handwritten digits that scikit-learn ships, described in three ways.

The data is the UCI set "Optical Recognition of Handwritten Digits", by E. Alpaydin and C. Kaynak.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from viewfuse_engine.datasets.example import write_views

if __name__ == "__main__":
    if len(sys.argv) > 1:  # only write the files, into the folder given
        write_views(Path(sys.argv[1]))
        sys.exit()
    with tempfile.TemporaryDirectory() as scratch:
        command = [
            Path(sys.executable).with_name("viewfuse"),
            "cluster",
            *write_views(Path(scratch)),
            "-k",
            "10",
        ]
        sys.exit(subprocess.call(command))
