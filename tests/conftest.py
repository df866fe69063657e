import pytest


@pytest.fixture(autouse=True)
def _no_cache(monkeypatch):
    """Tests stand in for parts of cilint, which the cache cannot see, and keep out of the home."""
    monkeypatch.setenv("CILINT_NO_CACHE", "1")
