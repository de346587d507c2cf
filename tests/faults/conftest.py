import pytest

from tests import stack


@pytest.fixture(scope="package")
def _fragile(tmp_path_factory):
    settings = {"concurrency": 1, "lease_seconds": 3, "leftover_seconds": 4, "job_memory": "150MB"}
    with stack.serve(tmp_path_factory.mktemp("faults") / "data", **settings) as api:
        api.dataset = api.upload(stack.groups()[0])
        yield api


@pytest.fixture
def service(_fragile):
    """One fit slot, short leases, and a `dataset`. Tests break it, and it must mend itself for the next."""
    stack.eventually(lambda: _fragile.get("/readyz").is_success)
    _fragile.run(_fragile.dataset, n_clusters=3)
    return _fragile
