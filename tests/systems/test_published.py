"""The adapters on the shapes that the packages return. test_published_code.py runs the packages."""

import sys
from collections import defaultdict
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from corefbench import CorefbenchError, load_system, run
from corefbench.systems.published.adapters import WholeDialogueResolver
from tests.builders import gold_of, marked

GOLD = gold_of(
    marked(
        "Ann: we met Zoe=z . then Max=m",
        "Bo:",
        "Bo: so . ask Max=m and Zoe=z",
        sentences=True,
    )
)


def repeated_names(places):
    """From (word, place) to the places of each name that occurs twice."""
    found = defaultdict(list)
    for word, place in places:
        found[word].append(place)
    return [found[word] for word in found if word.istitle() and len(found[word]) > 1]


class FCoref:
    max_doc_len = 12

    def __init__(self, name, network, collator, enable_progress_bar, device, nlp):
        if name == "absent":
            raise OSError("absent is not a local folder")

    def predict(self, texts, *, is_split_into_words):
        (tokens,) = texts
        clusters = [
            [None, *c] for c in repeated_names((w, (i, i + 1)) for i, w in enumerate(tokens))
        ]
        result = SimpleNamespace(get_clusters=lambda as_strings: clusters)
        return [result] if len(tokens) <= self.max_doc_len else []


class Pipeline:
    speakers = None

    def __init__(self, language, *, package, **options):
        self.processors = ["tokenize", *(["coref"] if package["coref"] == "default" else [])]

    def __call__(self, document, processors):
        if processors == "tokenize":
            return SimpleNamespace(sentences=[SimpleNamespace(words=words) for words in document])
        Pipeline.speakers = [sentence.speaker for sentence in document.sentences]
        chains = repeated_names(
            (word, SimpleNamespace(sentence=number, start_word=i, end_word=i + 1))
            for number, sentence in enumerate(document.sentences)
            for i, word in enumerate(sentence.words)
        )
        return SimpleNamespace(coref=[SimpleNamespace(mentions=chain) for chain in chains])


@pytest.fixture(autouse=True)
def _packages(monkeypatch):
    monkeypatch.setenv("DISABLE_SAFETENSORS_CONVERSION", "1")
    shapes = {
        "fastcoref": SimpleNamespace(
            modeling=SimpleNamespace(CorefModel=FCoref, FCorefModel=object, LeftOversCollator=None)
        ),
        "datasets": SimpleNamespace(disable_progress_bars=lambda: None),
        "stanza": SimpleNamespace(Pipeline=Pipeline),
        "peft": SimpleNamespace(),
        "torch": SimpleNamespace(no_grad=nullcontext),
    }
    monkeypatch.setitem(sys.modules, "peft", shapes.pop("peft"))
    for name in ("fastcoref", "stanza"):
        monkeypatch.setitem(sys.modules, name, shapes[name])
        monkeypatch.setattr(f"corefbench.systems.published.{name}.import_module", shapes.get)


def result(name, **options):
    found = run(name, GOLD, options=options)
    return round(100 * found.evaluation.scores.conll_f1), found.header.online


@pytest.mark.parametrize("name", ["fastcoref", "stanza"])
def test_online_and_offline(name):
    assert result(name) == (100, True)
    assert result(name, offline="true") == (100, False)
    assert result(name, candidates="none") == (0, True)
    assert result(name, window="6") == (0, True)


def test_stanza_is_told_who_speaks_each_sentence():
    result("stanza")
    assert Pipeline.speakers == ["Ann", "Ann", "Bo", "Bo"]


def test_a_document_that_fastcoref_skips_is_no_empty_answer(monkeypatch):
    monkeypatch.setattr(FCoref, "max_doc_len", 8)
    with pytest.raises(CorefbenchError, match=r"turn 2: fastcoref skips these 12 tokens"):
        result("fastcoref")


def test_offline_a_span_over_two_turns_is_left_out():
    rows = run(WholeDialogueResolver(lambda turns: [[(2, 3), (5, 7), (6, 7)]]), GOLD).rows
    assert [[(m.start, m.end) for m in row.mentions] for row in rows] == [[(2, 3)], [], [(0, 1)]]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("fastcoref", {"model": "absent"}, "cannot load its model.* not a local folder"),
        ("stanza", {"model": "absent"}, "no coreference model 'absent'"),
        ("stanza", {"window": "-1"}, "window cannot be '-1'.* >= 0"),
        ("stanza", {"offline": "true", "window": "9"}, "takes no window"),
        ("stanza", {"candidates": "nobody"}, "unknown system 'nobody'"),
    ],
)
def test_a_bad_option_is_named(name, options, message):
    with pytest.raises(CorefbenchError, match=message):
        load_system(name, options)


@pytest.mark.parametrize("name", ["fastcoref", "stanza"])
def test_a_missing_extra_is_named(name, monkeypatch):
    monkeypatch.undo()
    monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(CorefbenchError, match=rf"\[{name}\]"):
        load_system(name)


@pytest.mark.parametrize(("name", "options"), [("fastcoref", {}), ("stanza", {"offline": "true"})])
def test_an_english_model_is_not_run_on_another_language(name, options):
    with pytest.raises(CorefbenchError, match="not in English"):
        run(name, replace(GOLD, language="fr"), options=options)
