import pytest

from corefbench import load_conversation
from corefbench.language.tokenizer import make_utterance


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("See acme.com/i/42.", "See acme.com/i/42 ."),
        ("(https://a.b/x_(y)?q=i&me=1), ok", "( https://a.b/x_(y)?q=i&me=1 ) , ok"),
        ("[it](HTTP://x.y/i) <www.me.it>", "[ it ] ( HTTP://x.y/i ) < www.me.it >"),
        ("i.am+me@my.co.uk's or o'neil@x.io!", "i.am+me@my.co.uk 's or o'neil@x.io !"),
        ("me.com? localhost:80/i 10.0.0.1/i", "me.com ? localhost:80/i 10.0.0.1/i"),
        ("I saw him.It was he/she", "I saw him . It was he / she"),
        ("ok.come at 10:30, Mr.Bo", "ok . come at 10:30 , Mr. Bo"),
    ],
)
def test_an_address_is_one_token(text, tokens):
    assert make_utterance(text, [], turn=0).tokens == tokens.split()


def test_no_pronoun_is_found_inside_an_address():
    mentions = load_conversation("rules").say("Ann", "I use acme.com/i/42 and me@my.org")
    assert [(m.start, m.text) for m in mentions] == [(0, "I")]
