import csv
import io
import json
import os
import pty
import subprocess

import numpy as np
import pytest

from tests import stack
from tests.stack import groups, run_command, same_partition


@pytest.fixture
def files(tmp_path):
    for name, view in groups()[0].items():
        np.savetxt(tmp_path / f"{name}.csv", view, delimiter=",")
    return [tmp_path / "a.csv", tmp_path / "b.csv"]


def labels_in(text):
    return [row["label"] for row in csv.DictReader(io.StringIO(text))]


def test_cluster_needs_no_running_service(files, tmp_path):
    outcome = run_command("cluster", *files, "-k", 3, "-o", "labels.csv", cwd=tmp_path)
    assert (outcome.returncode, outcome.stderr) == (0, "")
    assert "Cluster sizes: 20, 20, 20" in outcome.stdout and "View weights" in outcome.stdout
    assert same_partition(labels_in((tmp_path / "labels.csv").read_text()), groups()[1])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "b.csv", "labels.csv"]


def test_a_terminal_shows_progress_and_ctrl_c_cancels_the_job(api, tmp_path):
    np.save(tmp_path / "noise.npy", np.random.default_rng(0).standard_normal((20_000, 8)))
    params = json.dumps(stack.ENDLESS["params"])
    command = [
        stack.VIEWFUSE,
        "cluster",
        tmp_path / "noise.npy",
        "-k",
        "50",
        "-m",
        stack.ENDLESS["method"],
        "--params",
        params,
    ]
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [*command, "--name", "barred"], env=stack.environment(url=api.url) | {"TERM": "xterm"}, stderr=theirs
    )
    os.close(theirs)
    shown = b""
    while b"iteration" not in shown:
        shown += os.read(ours, 4096)
    process.send_signal(2)
    assert process.wait(60) != 0
    os.close(ours)
    assert [job["status"] for job in api.read("jobs", name="barred")["items"]] == ["cancelled"]


def test_datasets_jobs_methods_and_predict(api, files):
    def run(*arguments):
        outcome = run_command(*arguments, url=api.url)
        assert outcome.returncode == 0, outcome.stderr
        return json.loads(outcome.stdout) if "--json" in arguments else outcome.stdout

    name = "red \x1b[31m"
    dataset = run("datasets", "upload", *files, "--json")["id"]
    job = run("jobs", "submit", dataset, "-k", 3, "--name", name, "--wait", "--json")
    assert job["status"] == "succeeded"
    listing = run("jobs", "list", "--dataset-id", dataset)
    assert job["id"] in listing and "\x1b" not in listing
    assert labels_in(run("predict", name, *files)) == labels_in(run("jobs", "labels", job["id"]))
    assert "auto" in [method["id"] for method in run("methods", "--json")]
    run("jobs", "delete", job["id"])
    run("datasets", "delete", dataset)
    assert dataset not in run("datasets", "list")


def test_a_refusal_is_one_line_and_an_input_is_never_overwritten(api, files):
    outcome = run_command("cluster", *files, "-k", 99, url=api.url)
    assert (
        outcome.returncode == 1
        and outcome.stderr.startswith("Error: 99 clusters")
        and outcome.stderr.count("\n") == 1
    )
    before = files[0].read_bytes()
    assert run_command("cluster", *files, "-o", files[0], url=api.url).returncode == 2
    assert files[0].read_bytes() == before
