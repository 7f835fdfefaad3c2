from types import SimpleNamespace

import pytest

from tests.llm.servers import ChatServer


@pytest.fixture
def waits(monkeypatch):
    """The seconds that the client would have slept between tries."""
    waits = []
    monkeypatch.setattr("corefbench.systems.llm.server.time", SimpleNamespace(sleep=waits.append))
    return waits


@pytest.fixture
def server(monkeypatch, waits):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    server = ChatServer()
    yield server
    server.stop()
