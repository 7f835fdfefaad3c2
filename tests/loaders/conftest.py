import socket

import pytest


@pytest.fixture(autouse=True)
def _no_network(monkeypatch, tmp_path_factory):
    """Downloads are off, and a test that turns them on can reach this machine only."""
    resolve = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        if host != "127.0.0.1":
            pytest.fail(f"a test reached for {host}")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("COREFBENCH_OFFLINE", "1")
    monkeypatch.delenv("COREFBENCH_MIRROR", raising=False)
    monkeypatch.setenv("COREFBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
