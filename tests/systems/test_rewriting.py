"""Leaving a turn unchanged is always allowed. Changing it wrongly is not."""

import json

import pytest

import corefbench
from corefbench import Conversation, CorefbenchError, PredictedMention, load_conversation
from corefbench.cli import main
from corefbench.errors import CorefbenchWarning
from corefbench.formats import markup


class Marked:
    """Answers what the line is marked with. `[it|x@0.6]` has a confidence."""

    def reset(self):
        pass

    def step(self, turn):
        for mention in self.next:
            labels, _, chance = "+".join(mention.entities).partition("@")
            yield PredictedMention(
                *turn.token_span(mention.start, mention.end),
                entities=labels.split("+"),
                confidence=float(chance) if chance else None,
            )


def told(*lines, **options):
    conversation = Conversation(Marked(), **options)
    for line in lines:
        speaker, _, marked = line.partition(": ")
        text, mentions = markup.parse(marked)
        conversation.resolver.next = mentions.values()
        conversation.say(speaker, text)
    return conversation


@pytest.mark.parametrize(
    "marked",
    [
        "Try `for x in [it|x] : pass` now",
        "Try ``a ` [it|x] b`` now",
        "Do:\\n```\\nprint( [it|x] )\\n```",
        "Do:\\n~~~js\\nuse [it|x] here\\n~~~",
        "Do:\\n```\\nreturn [it|x]",
        "Do:\\n\\n    return [it|x]",
        "- Do:\\n  ```\\n  return [it|x]\\n  ```",
        "See \\[how [it|x] works\\](a.html)",
        "Set [it|x] = iter(rows)",
        "Call [it|x](3), or print([it|x])",
        "Open /srv/[it|x]/a, [it|x].txt or C:\\\\[it|x]",
        "Run docker run -[it|x] or echo $[it|x]",
        "Ask the [IT|x] desk",
        "Play Let [It|x] Be",
        "[It|x] Follows is a film",
        'Play "shake [it|x] off"',
        "Play 'don't shake [it|x] off' now",
        "Play \u201cshake [it|x] off\u201d",
        "I am Jo ([she|m]/[her|m])",
        "I am Jo ([she|m] / [her|m])",
        "Ask whether he or [she|m] came",
        "I gave [her|m] flowers",
        "I baked [her|m] cookies",
        "Keep [her|m] informed",
        "I met [her|m] two days ago",
        "I like [her|m] **new** bike",
        "So good, isn't [it|x]?",
        "Here [it|x] is",
        "See example.[it|x] today",
        "for [it|x] in rows:",
        "while ([it|x] != end) {",
        "Use <code>return [it|x] here</code>",
        "Try ```a\\n\\nreturn [it|x] now```",
        "> fix [it|x] now",
        "I am Jo ([they|x] / [them|x])",
        "I use [she|m], [her|m], [hers|m]",
        "Play Let [it|x] Be",
        'Jo is 6" tall and said "fix [it|x] now"',
        "[She|m] left, and [they|m] came, so [they|m] did",
        "We let [her|m] work",
        "[She|m]'d like tea",
        "[She|m]'s left",
        "[She|m] left, and [they|m] came back",
        "Restart [it|x@0.4]",
    ],
)
def test_what_is_not_plainly_a_sure_pronoun_stays(marked):
    turn = told("Ann: [Mia|m] wrote [a parser|x].", f"Bo: {marked}").turns[-1]
    assert turn.rewritten == turn.text.replace("She left,", "Mia left,")


@pytest.mark.parametrize(
    ("lines", "rewritten"),
    [
        (["Ann: [A parser|x]!", "Bo: Run `it` on **[it|x]**."], "Run `it` on **the parser**."),
        (["Ann: [A parser|x]!", "Bo: 1. Fix [it|x]\\n    and go"], "1. Fix the parser\n    and go"),
        (["Ann: [Mia|x]!", "Bo: I'm sure [she|x]'ll say 'no'."], "I'm sure Mia will say 'no'."),
        (["Ann: [Mia|x]!", "Bo: [She|x]'s at home."], "Mia is at home."),
        (["Ann: [Mia Chen, our new chef,|x] quit.", "Bo: [Her|x] knife!"], "Mia Chen's knife!"),
        (["Ann: [The man who lives here|x] fell.", "Bo: Is [he|x] ok?"], "Is the man ok?"),
        (["Ann: [The book I got|x] is wet.", "Bo: Dry [it|x]."], "Dry the book."),
        (["Ann: [A big, red car|x] came.", "Bo: Wash [it|x]."], "Wash the big, red car."),
        (["Ann: [Mia|m] sold [[her|m] bike|x].", "Bo: I want [it|x]."], "I want Mia's bike."),
        (["Ann: Who sold [his bike|x]?", "Bo: I want [it|x]."], "I want the bike."),
        (["Ann: [My bike|x] broke.", "Ann: Fix [it|x]."], "Fix my bike."),
        (["Ann: [My bike|x] broke.", "Bo: Sell [it|x]."], "Sell your bike."),
        (["Cy: Hi", "Ann: [[My|a] bike|x] broke.", "Bo: Sell [it|x]."], "Sell Ann's bike."),
        (["Ann: [Tobin and his dog|x] left.", "Bo: [They|x] did?"], "Tobin and his dog did?"),
        (["Ann: [Tobin and I|x] left.", "Bo: [They|x] did?"], "They did?"),
        (["Ann: [Tobin|t] saw [Mia|m].", "Bo: Ask [them|t+m]."], "Ask Tobin and Mia."),
        (["Ann: [Chen|x]? [Mia Chen|x]?", "Bo: Ask [her|x]."], "Ask Mia Chen."),
        (["Ann: [Mia Chen|x]?", "Bo: [Chen|x] lost [her|x] job."], "Chen lost Chen's job."),
        (["Ann: [A cafe called Blue Door|x]?", "Bo: Try [it|x]."], "Try Blue Door."),
        (["Ann: [Mia|x] paid [the vet|x@0.3].", "Bo: Ask [her|x]."], "Ask Mia."),
        (["Ann: [Mia|x] met [Kim|x@0.3].", "Bo: Ask [her|x]."], "Ask her."),
        (["Ann: [A pen|x]? Got [it|x@0.3].", "Bo: Use [it|x]."], "Use it."),
        (["Ann: [A pen|x]? Got [it|x@0.3]. [The pen|x]!", "Bo: Use [it|x]."], "Use the pen."),
        (["Ann: [Mia|x]?", "Bo: [Her|x] back hurts."], "Mia's back hurts."),
        (["Ann: See [the call `f(a, b)`|x].", "Bo: Fix [it|x]."], "Fix the call `f(a, b)`."),
        (["Ann: See [the 401(k) plan|x].", "Bo: Join [it|x]."], "Join the 401(k) plan."),
        (["Ann: [The woman who called Mia|x] left.", "Bo: Ask [her|x]."], "Ask the woman."),
        (["Ann: [My MacBook|x] broke.", "Bo: Sell [it|x]."], "Sell your MacBook."),
        (["Ann: I read [A Long Way|x].", "Bo: Lend [it|x]."], "Lend A Long Way."),
        (["Ann: Get [another router|x].", "Bo: Buy [it|x]."], "Buy the router."),
        (["Ann: Get [config.py|x].", "Bo: [It|x] broke."], "config.py broke."),
        (["Ann: [Someone|x] called.", "Bo: Ask [them|x]."], "Ask them."),
        (["Ann: [A car|x] hit [Mia|x@0.1].", "Bo: Ask [her|x]."], "Ask her."),
        (["Ann: [Sharks|x] bite. I like [sharks|x].", "Bo: Feed [them|x]."], "Feed sharks."),
    ],
)
def test_a_name_is_short_and_fits_its_place(lines, rewritten):
    assert told(*lines).turns[-1].rewritten == rewritten


def test_an_unsure_link_is_shown_and_not_rewritten():
    lines = ["Ann: [A parser|x]!", "Bo: Fix [it|x@0.4]."]
    turn = told(*lines).turns[-1]
    assert (turn.mentions[0].confidence, turn.mentions[0].name) == (0.4, "A parser")
    assert turn.rewritten == "Fix it."
    assert told(*lines, min_confidence=0.4).turns[-1].rewritten == "Fix the parser."


@pytest.mark.parametrize("value", [-0.1, 70, float("nan")])
def test_a_least_confidence_that_is_no_chance_is_refused(value, tmp_path):
    with pytest.raises(CorefbenchError, match="from 0 to 1"):
        Conversation(Marked(), min_confidence=value)
    with pytest.raises(CorefbenchError, match="from 0 to 1"):
        corefbench.resolve("sample", tmp_path / "out", system="rules", min_confidence=value)


def test_a_saved_conversation_keeps_its_confidences_and_rewrites():
    lines = ["Ann: [A parser|x]!", "Bo: Fix [it|x@0.4].", "Bo: Drop [it|x@0.1]."]
    first = told(*lines, min_confidence=0.3)
    resolver = Marked()
    resolver.next = []
    assert repr(Conversation.restore(resolver, first.save()).turns) == repr(first.turns)


def test_resolve_writes_confidences_and_takes_the_least(tmp_path, capsys):
    (tmp_path / "chat.txt").write_text("Ann: Mia\nBo: her\n")
    (tmp_path / "sure.py").write_text(
        "class Sure:\n    def reset(self): pass\n    def step(self, turn):\n"
        "        return [dict(start=0, end=1, entity=1, confidence=0.5 if turn.turn else 1)]\n"
    )
    command = ["resolve", str(tmp_path / "chat.txt"), "--system", f"{tmp_path}/sure.py:Sure"]
    for flags, rewritten in [([], "her"), (["--min-confidence", "0.5"], "Mia")]:
        main([*command, *flags])
        row = json.loads(capsys.readouterr().out.splitlines()[-1])
        assert (row["mentions"][0]["confidence"], row["rewritten"]) == (0.5, rewritten)


FOREIGN = [
    ["Compré un libro a María.", "Ya he hablado con Pedro, y he pagado."],
    ["Ich habe Maria gestern gesehen.", "Komm her!"],
    ["Jeg traff Maria i går og hun var glad.", "Hun er her i dag."],
    ["Ik heb Jan gisteren gezien.", "Was he er ook?"],
]


@pytest.mark.parametrize("texts", FOREIGN)
def test_another_language_gets_no_english_links_and_a_reason(texts, tmp_path):
    conversation = load_conversation("rules")
    with pytest.warns(CorefbenchWarning, match="not in English"):
        assert [conversation.say("Ana", text) for text in texts] == [[], []]
    (tmp_path / "chat.txt").write_text("== a\n" + "".join(f"Ana: {t}\n" for t in texts), "utf-8")
    with pytest.warns(CorefbenchWarning, match="2 turns in another language .* dialogue a"):
        corefbench.resolve(tmp_path / "chat.txt", tmp_path / "out.jsonl", system="rules")
    rows = [*map(json.loads, (tmp_path / "out.jsonl").read_text("utf-8").splitlines())]
    assert [(row["mentions"], row["rewritten"]) for row in rows] == [([], t) for t in texts]


def test_a_system_for_any_language_keeps_its_links_and_nothing_is_rewritten():
    turn = told("Ana: Compré un libro a [Pedro|p].", "Bo: Ya [he|p] hablado con ella.").turns[-1]
    assert (turn.mentions[0].name, turn.rewritten) == ("Pedro", turn.text)


@pytest.mark.parametrize(
    "text",
    ["Did José María González Pérez call?", "play Cuando Tu Quieras", "redial", "\x00\ufffe ok ok"],
)
def test_names_and_short_turns_do_not_make_a_conversation_foreign(text):
    conversation = load_conversation("rules")
    conversation.say("Ann", text)
    conversation.say("Ann", "I met Mia.")
    assert conversation.say("Bo", "call her")[0].name == "Mia"


@pytest.mark.parametrize("confidence", [87.5, -2, "high"])
def test_a_confidence_that_is_no_chance_changes_no_score(confidence):
    rows = [
        {
            "dialogue_id": turn.dialogue_id,
            "turn": turn.turn,
            "mentions": [
                {"start": m.start, "end": m.end, "entity": m.entities[0], "confidence": confidence}
                for m in turn.singular_mentions
            ],
        }
        for dialogue in corefbench.load_dialogues("sample")
        for turn in dialogue.turns
    ]
    assert corefbench.evaluate(rows, corefbench.load_gold("sample")).scores.conll_f1 == 1
