import pytest

from tests import stack


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    """One service with default settings, shared by every test that does it no harm."""
    with stack.serve(tmp_path_factory.mktemp("service") / "data") as client:
        yield client


@pytest.fixture(scope="session")
def fitted(api):
    """The id of a finished `auto` job on `stack.groups()`. Leave it and its dataset in place."""
    return api.run(api.upload(stack.groups()[0]), n_clusters=3)
