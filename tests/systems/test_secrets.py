import json
import re
import sys
import traceback

import pytest

from corefbench import CommandResolver, CorefbenchError, run
from corefbench.credentials import public_options, public_setting
from tests.builders import TOY, save, save_turns

SOURCE = """
class Client:
    def __init__(self, api_key="", url="", fail=""):
        self.api_key, self.url, self.fail = api_key, url, fail
        if fail == "load":
            raise ValueError(f"{api_key} is refused at {url}")
    def reset(self): pass
    def step(self, turn):
        if self.fail:
            raise ValueError(f"{self.api_key} is refused at {self.url}")
        return [{"start": 0, "end": 1, "entity": "a"}]
"""
OPTIONS = {"api_key": "hunter2-key", "url": "http://ann:hunter2-pw@127.0.0.1/v1"}


@pytest.fixture
def client(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    return f"{save(tmp_path / 'client.py', SOURCE)}:Client"


def test_options_go_by_their_names():
    secret = "api_key apiKey API-KEY key token HF_TOKEN authToken password db_pass client_secret"
    plain = "max_tokens tokenizer model keyword author passes monkey base_url"
    assert set(public_options(dict.fromkeys(secret.split(), "x")).values()) == {"***"}
    assert set(public_options(dict.fromkeys(plain.split(), "x")).values()) == {"x"}


@pytest.mark.parametrize(
    "line",
    [
        "prog --api-key @ --model m",
        "prog -v --token=@ --max-tokens 5",
        "env OPENAI_API_KEY=@ prog",
        "prog --option api_key=@",
        "sh -c 'prog --password @'",
        "curl -H 'Authorization: Bearer @'",
        "curl -H 'X-Api-Key: @' -v",
        "prog --url=https://host/v1?n=1&key=@&m=2",
    ],
)
def test_a_command_line_loses_its_secret_and_nothing_else(line):
    public = public_setting(line.replace("@", "hunter2"))
    assert public == line.replace("@", "***").replace("Bearer ", "")
    assert public_setting(public) == public


@pytest.mark.parametrize("user", ["ann:pw", "token", "ann:p@ss", "ann:p/ss", ":pw"])
def test_a_url_loses_its_credentials(user):
    assert public_setting(f"https://{user}@host:8000/v1") == "https://***@host:8000/v1"
    assert public_setting("http://host:8000/@cf/model") == "http://host:8000/@cf/model"


def test_no_secret_is_written_and_a_new_key_resumes(tmp_path, client):
    run(client, TOY, tmp_path / "p", options=OPTIONS)
    assert "hunter2" not in (tmp_path / "p").read_text()
    resumed = run(client, TOY, tmp_path / "p", options=OPTIONS | {"api_key": "new"}, resume=True)
    assert resumed.header.options == {"api_key": "***", "url": "http://***@127.0.0.1/v1"}
    assert (
        len(run(client, TOY, tmp_path / "p", options={"url": OPTIONS["url"]}, resume=True).rows)
        == 6
    )


def test_the_code_fingerprint_does_not_depend_on_a_secret():
    class Client:
        def __init__(self, token, url):
            self.token, self.url = token, url

        def reset(self):
            pass

        def step(self, turn):
            return [{"start": 0, "end": 1, "entity": "a"}]

    same, rotated, moved = (
        run(Client(key, f"http://u:{key}@{host}"), TOY).header.code
        for key, host in ["ah", "bh", "ai"]
    )
    assert same == rotated != moved


def test_an_older_file_with_a_secret_resumes_without_showing_it(tmp_path, client):
    path = tmp_path / "p"
    run(client, TOY, path, options=OPTIONS)
    header, *rows = map(json.loads, path.read_text().splitlines())
    header["corefbench"]["options"] = OPTIONS
    save(path, [header, *rows[:3]])
    with pytest.raises(CorefbenchError, match="its option url is") as caught:
        run(client, TOY, path, options={"api_key": "hunter2-key"}, resume=True)
    assert "hunter2" not in str(caught.value)
    assert len(run(client, TOY, path, options=OPTIONS, resume=True).rows) == 6
    assert "hunter2" not in path.read_text()


@pytest.mark.parametrize("fail", ["load", "step"])
def test_an_error_does_not_repeat_a_secret(client, fail):
    with pytest.raises(CorefbenchError, match=r"\*\*\* is refused at http://\*\*\*@127") as caught:
        run(client, TOY, options=OPTIONS | {"fail": fail})
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.posix
def test_a_program_shows_no_secret(tmp_path, cli, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "hunter2-env")
    corpus = save_turns(tmp_path / "c", *TOY.dialogues)
    script = save(tmp_path / "s", 'read t; echo "$2 $MY_TOKEN" >&2; exit 1')
    arguments = ["run", "--corpus", corpus, "--command", f"sh {script} --api-key hunter2-arg"]
    assert "Its stderr ends:\n    *** ***" in cli(*arguments).err
    save(script, """while read t; do echo '{"mentions": []}'; done""")
    assert "hunter2" not in cli(*arguments, "-o", "-").out
    assert "hunter2" not in cli("run", "rules", "--corpus", corpus, "--option", "key:hunter2").err


@pytest.mark.parametrize("secret", ["-k hunter2-f", "-khunter2-g", "hunter2-h", "--id=hunter2-i"])
@pytest.mark.posix
def test_a_program_goes_by_its_name_and_a_hash(tmp_path, cli, secret):
    script = save(tmp_path / "p.sh", """while read t; do echo '{"mentions": []}'; done""")
    arguments = ["--command", f"sh {script} {secret}", "--corpus", "sample", "-o"]
    shown = [cli("run", *arguments, tmp_path / "p"), cli("benchmark", *arguments, tmp_path / "b")]
    assert re.search(r'"system":"sh p.sh [0-9a-f]{12}"', (tmp_path / "p").read_text())
    save(script, 'echo "unknown arguments: $*" >&2')
    shown.append(cli("benchmark", *arguments, tmp_path / "b"))
    assert [result.status for result in shown] == [0, 0, 1]
    files = [(path.name, path.is_file() and path.read_text()) for path in tmp_path.rglob("*")]
    assert "hunter2" not in str([shown, files])


@pytest.mark.posix
def test_an_older_file_under_a_command_line_resumes(tmp_path):
    script = save(tmp_path / "p.sh", """while read t; do echo '{"mentions": []}'; done""")
    run(CommandResolver(line := f"sh {script} -k hunter2-j"), TOY, tmp_path / "p", name=line)
    run(CommandResolver(line), TOY, tmp_path / "p", resume=True)
    assert "hunter2" not in (tmp_path / "p").read_text()


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "--command", "API_KEY=hunter2-a prog"],
        ["run", "--command", "'prog -k hunter2-e'"],
        ["run", "rules", "api_key=hunter2-b"],
        ["run", "api_key=hunter2-c"],
        ["benchmark", "rules", "api_key=hunter2-d"],
    ],
)
def test_a_secret_in_the_wrong_place_is_not_repeated(cli, tmp_path, arguments):
    result = cli(*arguments, "--corpus", "sample", "-o", tmp_path / "out")
    assert result.status
    assert "***" in result.err
    assert "hunter2" not in result.err
