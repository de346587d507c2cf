"""Runs the examples, and the README's curl session word for word."""

import re
import subprocess
import sys
from pathlib import Path

from tests import stack

ROOT = Path(__file__).parents[1]


def run(command, folder, **settings):
    outcome = subprocess.run(
        command, cwd=folder, env=stack.environment(**settings), capture_output=True, text=True
    )
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr
    return outcome.stdout


def test_the_demo(tmp_path):
    printed = run([sys.executable, ROOT / "examples" / "digits.py"], tmp_path)
    sizes = re.search(r"Cluster sizes: (.+)", printed)[1].split(", ")
    assert (len(sizes), sum(map(int, sizes))) == (10, 1797)
    assert re.search(r"View weights .*pixels 0\.\d\d", printed) and "Curve (" in printed


def test_the_readmes_curl_session(api, tmp_path):
    [session] = [
        block
        for block in re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
        if "curl" in block
    ]
    (tmp_path / ".venv").symlink_to(Path(sys.executable).parents[1])
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    printed = run(["bash", "-ec", session.replace("http://localhost:8000", api.url)], tmp_path)
    assert '"weights":{"pixels":' in printed and '"values":[' in printed
    assert len((tmp_path / "labels.csv").read_text().splitlines()) == 1 + 1797


def test_the_segmentation(api, tmp_path):
    printed = run([sys.executable, ROOT / "examples" / "segmentation.py", tmp_path], tmp_path, url=api.url)
    assert re.search(r"0 +basic .*\n.*1 +family .*\n.*2 +business ", printed)
    counts = [int(count) for count in re.search(r"New customers by segment: \[(.+)\]", printed)[1].split(",")]
    today = (tmp_path / "today" / "customers.csv").read_text()
    assert counts == [today.count(plan) for plan in ("basic", "family", "business")]
    assert "Drift" not in printed


def test_the_comparison(api, tmp_path):
    header, *rows = run(
        [sys.executable, ROOT / "examples" / "comparison.py"], tmp_path, url=api.url
    ).splitlines()
    assert "nmi" in header and len(rows) == 5 and not any("NaN" in row for row in rows)
