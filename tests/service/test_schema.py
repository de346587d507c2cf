"""Generated requests, valid and not, find no 5xx and no reply outside the OpenAPI document."""

import subprocess
import sys
from pathlib import Path

from tests import stack

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_schemathesis_finds_nothing(tmp_path):
    with stack.serve(tmp_path / "data", concurrency=1) as api:
        dataset = api.upload(stack.groups()[0])
        grid = {"dataset_id": dataset, "methods": ["auto"], "n_clusters": [3]}
        sweep = stack.body(api.post("/v1/sweeps", json=grid, headers=stack.WAIT), 201)["id"]
        real = {"dataset_id": dataset, "job_id": api.run(dataset), "sweep_id": sweep, "method_id": "auto"}
        config = ["[parameters]", *(f'"path.{name}" = "{value}"' for name, value in real.items())]
        config.append(f'"body.dataset_id" = "{dataset}"')
        (tmp_path / "schemathesis.toml").write_text("\n".join(config))
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{api.url}/openapi.json",
            "--seed",
            "1",
        ]
        command += ["--checks", CHECKS, "--max-examples", "15", "--phases", "coverage,fuzzing"]
        # Deletions go last, so that the other operations meet real records.
        for selection in ("--exclude-method", "--include-method"):
            outcome = subprocess.run(
                [*command, selection, "DELETE"], cwd=tmp_path, capture_output=True, text=True
            )
            assert outcome.returncode == 0, outcome.stdout[-6000:] + outcome.stderr
        assert "internal_error" not in api.get("/metrics").text
