import json
import re
import subprocess
import sys
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.stack import eventually
from viewfuse_engine.methods.catalogue import all_methods

OPENAPI = Path(__file__).parents[2] / "openapi" / "openapi.json"


def test_the_committed_openapi_document_is_the_served_one(api):
    assert api.get("/openapi.json").json() == json.loads(OPENAPI.read_text()), "run `make openapi`"


def test_the_docs_page_loads_everything_from_the_service(api):
    links = re.findall(r'(?:src|href)="([^"]+)"', api.get("/docs").text)
    assert len(links) >= 2
    for link in links:
        assert link.startswith((api.url, "/")) and api.get(link).is_success


def test_methods_are_listed_with_their_parameters(api):
    listed = {method["id"]: method for method in api.read("methods")["items"]}
    assert list(listed) == list(all_methods())
    assert "gamma" in listed["weighted-kmeans"]["params_schema"]["properties"]
    assert api.read("methods/auto") == listed["auto"]


def test_the_api_loads_no_numeric_library():
    script = """
import asyncio, sys
from viewfuse_service import server
from viewfuse_service.routes.methods import list_methods
assert asyncio.run(list_methods()).items
print(sorted({"torch", "numba", "sklearn", "duckdb", "pandas"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_metrics_count_a_job_and_its_times(api, fitted):
    def samples():
        families = text_string_to_metric_families(api.get("/metrics").text)
        return {(s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples}

    before = samples()
    api.run(api.read(f"jobs/{fitted}")["dataset_id"], n_clusters=3)
    after = samples()
    for key in (
        ("viewfuse_ended_total", "", "fit", "succeeded"),
        ("viewfuse_wait_seconds_count", "cpu"),
        ("viewfuse_run_seconds_count", "cpu"),
    ):
        assert after[key] == before[key] + 1
    assert after["viewfuse_queue_depth", "cpu"] == 0


def test_a_requests_id_is_in_the_api_log_and_beside_its_jobs_id_in_the_workers(api, fitted):
    reply = api.post(
        "/v1/jobs", json={"dataset_id": api.read(f"jobs/{fitted}")["dataset_id"], "n_clusters": 3}
    )

    def lines():
        found = [
            json.loads(line)
            for line in api.log.read_text().splitlines()
            if reply.headers["x-request-id"] in line
        ]
        return len(found) == 2 and {line["logger"]: line for line in found}

    by_logger = eventually(lines)
    assert by_logger["viewfuse.api"]["status"] == 201
    assert by_logger["viewfuse.worker"]["job_id"] == reply.json()["id"]
