import json
import sys

import pytest

from corefbench import CorefbenchError, CorefbenchWarning, list_systems, load_system
from corefbench.systems import loading
from tests.builders import TOY, save, save_turns

MODULE = '''
from pathlib import Path
from corefbench import load_dialogues
from corefbench.loaders import Corpus, Loaded, Sources

class First:
    """Takes each turn's first word."""
    def __init__(self, entity, size="1", token="hunter2"):
        self.entity = entity
    def reset(self): pass
    def step(self, turn):
        return [{"start": 0, "end": 1, "entity": self.entity}]

def desk():
    return Corpus(
        name="other", summary="Help-desk chats", domains=("chat",), licence="CC0",
        licence_id="cc0-1.0", citation="",
        locate=lambda request: Sources([Path(__file__).with_name("desk.jsonl")]),
        read=lambda paths, request: Loaded(load_dialogues(paths[0])),
    )
'''


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lay a package out as pip would."""
    save(tmp_path / "acme_coref.py", MODULE)
    save_turns(tmp_path / "desk.jsonl", *TOY.dialogues)
    monkeypatch.chdir(tmp_path)

    def install(name, systems="", corpora=""):
        info = tmp_path / f"{name}-1.0.dist-info"
        info.mkdir()
        save(info / "METADATA", f"Name: {name}\nVersion: 1.0\n")
        groups = f"[corefbench.systems]\n{systems}\n[corefbench.corpora]\n{corpora}\n"
        save(info / "entry_points.txt", groups)
        monkeypatch.syspath_prepend(tmp_path)

    yield install
    sys.modules.pop("acme_coref", None)


def test_a_package_offers_a_system_and_a_corpus(install, cli, tmp_path):
    install("acme", "first = acme_coref:First", "desk = acme_coref:desk")
    (tmp_path / "first").mkdir()
    ran = cli("run", "first", "--option", "entity=a", "--corpus", "desk", "-o", "p", "--json")
    assert "corpus:desk|split:test" in json.loads(ran.out)["signature"]
    assert json.loads(cli("eval", "p", "--json").out)["conll_f1"] == json.loads(ran.out)["conll_f1"]
    assert json.loads(cli("corpora", "--json").out)["desk"]["rankable"] is False
    assert json.loads(cli("systems", "--json").out)["first"] == {
        "summary": "Takes each turn's first word.",
        "source": "acme 1.0",
        "extra": None,
        "problem": None,
        "options": {"entity": None, "size": "1", "token": "***"},
    }
    assert "entity (required)" in cli("systems").out
    assert "first needs --option entity=..." in cli("run", "first", "--corpus", "desk").err
    with pytest.raises(CorefbenchError, match=r"no option 'sise'\. It has entity, size, token"):
        load_system("first", {"sise": "2"})


def test_a_broken_plugin_breaks_only_itself(install, cli):
    install("acme", "gone = no_such_module:X", "lost = no_such_module:X\nodd = acme_coref:Path")
    assert "No module named 'no_such_module'" in list_systems()["gone"].problem
    listed = cli("corpora")
    assert (listed.status, listed.err.count("It is left out")) == (0, 2)
    assert "cannot load the corpus 'lost' of acme 1.0" in cli("stats", "lost").err
    assert cli("run", "rules", "--corpus", "sample").err == ""


def test_a_name_is_never_taken_over(install):
    install("one", "first = acme_coref:First\nrules = acme_coref:First")
    install("two", "first = acme_coref:desk")
    assert type(load_system("rules")).__name__ == "RuleResolver"
    with pytest.raises(CorefbenchError, match=r"one 1\.0 and two 1\.0 each offer 'first'"):
        load_system("first")
    with pytest.warns(CorefbenchWarning, match="Run it as acme_coref:First"):
        assert list_systems()["rules"].source == "built in"


def test_a_missing_extra_is_named(monkeypatch, cli):
    monkeypatch.setitem(loading.EXTRAS, "rules", loading.Extra("magic", ["no_such_module"]))
    assert "pip install '.[magic]'" in cli("run", "rules", "--corpus", "sample").err
    assert list_systems()["rules"].problem == "needs the extra `magic`"
