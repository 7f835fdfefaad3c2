"""Invented source files in the corpora's layouts, and checks that hold for every corpus."""

import json
import warnings
from itertools import pairwise

from corefbench.errors import CorefbenchWarning
from corefbench.loaders import load_gold

MUDOCO_AT_HAND = ["music", "news", "reminders", "weather"]


def load_noting(*arguments, **options):
    """Return the gold, and its warnings as one text."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", CorefbenchWarning)
        gold = load_gold(*arguments, **options)
    return gold, "\n".join(str(warning.message) for warning in caught)


def turns_of(gold):
    return [turn for dialogue in gold.dialogues for turn in dialogue.turns]


def mentions_of(gold):
    return [(m.text, *m.entities) for turn in turns_of(gold) for m in turn.mentions]


def check_schema(gold):
    assert len({dialogue.dialogue_id for dialogue in gold.dialogues}) == len(gold.dialogues) > 0
    for dialogue in gold.dialogues:
        assert dialogue.turns
        for number, turn in enumerate(dialogue.turns):
            assert (turn.corpus, turn.dialogue_id) == (gold.corpus, dialogue.dialogue_id)
            assert turn.turn == number
            offsets = turn.token_offsets
            assert [turn.text[start:end] for start, end in offsets] == turn.tokens
            assert all(one[1] <= other[0] for one, other in pairwise(offsets))
            assert turn.sentence_starts[:1] == ([0] if turn.tokens else [])
            assert all(a < b for a, b in pairwise([*turn.sentence_starts, len(turn.tokens)]))
            spans = [(mention.start, mention.end) for mention in turn.mentions]
            assert spans == sorted(set(spans))
            for m in turn.mentions:
                assert 0 <= m.start < m.end <= len(turn.tokens)
                assert m.text == turn.text[offsets[m.start][0] : offsets[m.end - 1][1]]
                assert m.entities


def write(path, content):
    """Write text as it is, and anything else as JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def friends_file():
    utterances = [
        {
            "utterance_id": "s09_e01_c01_u001",
            "speakers": ["Ann Lee"],
            "transcript": "Well, I won. We beat some guy.",
            "tokens": [["Well", "I", "won", "."], ["We", "beat", "some", "guy", "."]],
            "character_entities": [
                [[1, 2, "Ann Lee"]],
                [[3, 4, "#OTHER#"], [0, 1, "Ann Lee", "Bo Ray", "Bo Ray"]],
            ],
        },
        {
            "utterance_id": "s09_e01_c01_u004",
            "speakers": ["Bo Ray", "Cy Fox"],
            "transcript": "You beat him?",
            "tokens": [["You", "beat", "him", "?"]],
            "character_entities": [[[0, 1, "Ann Lee"], [2, 3, "#OTHER#"]]],
        },
    ]
    return {"episodes": [{"scenes": [{"scene_id": "s09_e01_c01", "utterances": utterances}]}]}


def span(turn, start, end):
    return {"turn_id": turn, "span": {"start": start, "end": end}}


def mudoco_files():
    """One dialogue in two domains. Its third turn is in a domain that is not here."""
    first = {
        "number": 1,
        "utterance": "I'd like Zed songs",
        "named_entities": {"person": [span(1, 0, 1), span(1, 9, 12)], "entity": [span(1, 13, 17)]},
        "references": {"personal_pronoun": [span(1, 0, 1)]},
        "links": [[span(1, 0, 1)]],
    }
    second = {
        "number": 2,
        "utterance": "He isn't touring",
        "links": [[span(1, 9, 12), span(2, 0, 2)]],
    }
    fourth = {
        "number": 4,
        "utterance": "Play it and save it",
        "links": [[span(3, 0, 4), span(4, 5, 7)], [span(3, 0, 4), span(4, 17, 19)]],
    }
    return {
        "music": {"domain": "music", "dialogs": {"d": {"split": "eval", "turns": [fourth, first]}}},
        "news": {"domain": "news", "dialogs": {"d": {"split": "eval", "turns": [second]}}},
    }


COREF = """\
<DOC DOCNO="df/xx/00/xx_0001@0001@xx@df@en@on">
<TEXT PARTNO="000">
<COREF ID="4" TYPE="IDENT" SPEAKER="Bo_Ray">You</COREF> hope <COREF ID="4" TYPE="IDENT">*PRO*-1\
</COREF> to join <COREF ID="x-9" TYPE="IDENT"><COREF ID="7" TYPE="IDENT" E_OFF="6">Riga-based\
</COREF> R-AMP-D *T*-2</COREF> /?
<COREF ID="4" TYPE="IDENT"><COREF ID="7" TYPE="APPOS" SUBTYPE="HEAD">Bo</COREF> , \
<COREF ID="7" TYPE="APPOS" SUBTYPE="ATTRIB">a fan</COREF></COREF> -LRB- *hugs* <3 -RRB-
</TEXT>
<TEXT PARTNO="001">
<COREF ID="4" TYPE="IDENT">It</COREF> says 0 we scored 0 /.
</TEXT>
</DOC>
"""
