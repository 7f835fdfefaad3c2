"""Downloads, against a server on this machine."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from corefbench.loaders import MissingDataError, download, is_on_disk, load_gold
from corefbench.loaders.corpus import Request
from corefbench.loaders.download import Pin
from corefbench.loaders.locate import cache_folder, locate_pinned

CONTENT = b"hello world\n"
# The id is what `git hash-object` gives.
PIN = Pin("owner/repo", "abc", "texts/hello.txt", "3b18e512dba79e4c8300dd08aeb37f8e728b8dad")


@pytest.fixture
def server(monkeypatch):
    """Change `body`, `length`, `status`, `delay` or `busy` to make it misbehave."""
    state = SimpleNamespace(body=CONTENT, length=None, status=200, delay=0, busy=(), requests=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            self.send_response(next(iter(state.busy[len(state.requests) - 1 :]), state.status))
            self.send_header("Retry-After", "37")
            self.send_header("Content-Length", state.length or len(state.body))
            self.end_headers()
            time.sleep(state.delay)
            self.wfile.write(state.body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("COREFBENCH_MIRROR", f"http://127.0.0.1:{http.server_port}/")
        monkeypatch.delenv("COREFBENCH_OFFLINE")
        state.http = http
        yield state
        http.shutdown()


def fetch(*, allowed=True):
    request = Request(split="test", domains=(), data_dir=None, download=allowed)
    return locate_pinned("toy", [PIN], request).paths[0]


def cached():
    return [p.name for p in cache_folder().rglob("*") if p.is_file() and p.suffix != ".lock"]


def test_a_file_is_downloaded_once(server, capsys):
    assert fetch().read_bytes() == fetch().read_bytes() == CONTENT
    assert server.requests == ["/owner/repo/abc/texts/hello.txt"]
    out, err = capsys.readouterr()
    assert (out, err.count("Downloading 1 file of toy")) == ("", 1)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"body": b"hello wrold\n"}, "is not the pinned file"),
        ({"body": CONTENT[:5], "length": len(CONTENT)}, "5 bytes read, 7 more expected"),
        ({"status": 404}, "404"),
        ({"delay": 0.6}, "timed out"),
        ({"body": CONTENT * 100}, "is not the pinned file"),
    ],
)
def test_a_failed_download_leaves_nothing(server, monkeypatch, fault, message):
    healthy = dict(vars(server))
    vars(server).update(fault)
    with monkeypatch.context() as patch:
        patch.setattr(download, "TIMEOUT_SECONDS", 0.05 if "delay" in fault else 20)
        patch.setattr(download, "MAX_BYTES", 1000)
        with pytest.raises(MissingDataError, match=message):
            fetch()
    assert cached() == []
    vars(server).update(healthy)
    assert fetch().read_bytes() == CONTENT


def test_ctrl_c_while_saving_leaves_nothing(server, monkeypatch):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fetch()
    assert cached() == []


def test_a_damaged_cache_is_not_trusted(server):
    fetch().write_bytes(CONTENT[:5])
    with pytest.raises(MissingDataError):
        fetch(allowed=False)
    assert fetch().read_bytes() == CONTENT


def test_concurrent_downloads_share_one_request(server):
    server.delay = 0.2
    with ThreadPoolExecutor(4) as pool:
        contents = list(pool.map(lambda _: fetch().read_bytes(), range(4)))
    assert contents == [CONTENT] * 4
    assert (len(server.requests), cached()) == (1, ["hello.txt"])


def test_a_busy_server_is_asked_again_when_it_says(server, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    server.busy = (429, 503)
    assert fetch().read_bytes() == CONTENT
    assert (len(server.requests), [wait for wait in waits if wait]) == (3, [37, 37])


def test_a_server_that_stays_busy_is_given_up(server, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    server.status = 503
    with pytest.raises(MissingDataError, match="503"):
        fetch()
    assert len(server.requests) == download.RETRIES + 1


def test_offline_the_error_says_which_file_to_put_where(server):
    server.http.shutdown()
    server.http.server_close()
    with pytest.raises(MissingDataError, match="the download failed") as error:
        fetch()
    folder = cache_folder() / "sources" / "toy"
    assert f"Put these in {folder}" in str(error.value)
    assert f"hello.txt, from {PIN.url}" in str(error.value)
    (folder / "hello.txt").write_bytes(CONTENT)
    assert fetch() == folder / "hello.txt"


def test_no_request_is_made_when_downloads_are_off(server, monkeypatch):
    assert not is_on_disk("gum")
    with pytest.raises(MissingDataError, match="downloads are off"):
        load_gold("friends", download=False)
    monkeypatch.setenv("COREFBENCH_OFFLINE", "1")
    with pytest.raises(MissingDataError, match="COREFBENCH_OFFLINE is set"):
        load_gold("friends")
    assert server.requests == []


def test_a_real_corpus_from_download_to_counts(server, real_data, cli):
    server.body = (real_data("friends") / "character-identification-dev.json").read_bytes()
    assert "2,142" in cli("stats", "friends", "--split", "dev").out
    assert is_on_disk("friends-lumped", "dev")
    assert server.requests == [
        "/emorynlp/character-identification/5c47347aeff7ff8a16460b6f38637bc47a2efa1b"
        "/json/character-identification-dev.json"
    ]
