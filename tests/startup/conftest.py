import pytest

from tests.redis_server import path_with_redis
from tests.startup.support import servers_in


@pytest.fixture
def data(tmp_path, monkeypatch):
    """A data folder whose Redis does not outlive the test."""
    monkeypatch.setenv("PATH", path_with_redis())
    folder = tmp_path / "data"
    yield folder
    for process in servers_in(tmp_path):
        process.kill()
