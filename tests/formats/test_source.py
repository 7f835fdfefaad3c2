"""Files as editors save them, as accidents leave them, and past the limits."""

import gzip
import lzma
import random
import warnings

import pytest

from corefbench import CorefbenchError, evaluate, export
from corefbench.formats import read_dialogues, read_predictions, source
from tests.builders import TOKEN_FORMATS, TOY, as_lines, perfect_rows, save

pytestmark = pytest.mark.filterwarnings("ignore:.*plural mention")
SAVINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "blank lines": lambda text: ("\n \n" + text.replace("}\n", "}\n\n") + "\n\n").encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode("utf-16")),
}


@pytest.fixture(params=[*TOKEN_FORMATS, "predictions"])
def text(request, tmp_path):
    if request.param == "predictions":
        return as_lines(perfect_rows())
    export(TOY.dialogues, tmp_path / "clean", format=request.param)
    return (tmp_path / "clean").read_text()


@pytest.mark.parametrize("saving", SAVINGS)
def test_any_saving_gives_the_same_score(tmp_path, text, saving):
    assert evaluate(save(tmp_path / "saved", SAVINGS[saving](text)), TOY).scores.conll_f1 == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf \n", "is empty"),
        (b"[]", "is empty"),
        (b"# nothing\n", "empty, but for comments"),
        ('\n{"dialogue_id": "é"}'.encode("cp1252"), "line 2 is not UTF-8"),
        ("{}".encode("utf-16-le"), "UTF-16 without a byte order mark"),
        ("{}".encode("utf-16")[:-1], "damaged UTF-16"),
        (gzip.compress(b"{}\n" * 99)[:-9], "cut-off or damaged gzip"),
        (lzma.compress(b"{}"), "an archive other than gzip"),
        (b'{"dialogue_id": "a"}\n{"dialogue_id": "a", "tu', "line 2: the JSON is cut off"),
        (b"{'dialogue_id': 'a'}", "Python dicts"),
        (b'{\n "dialogue_id": "a"\n "turn": 0\n}', "line 3 is not valid JSON: Expecting ','"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"a":' * 100_000, "nested too deeply"),
        (gzip.compress(b"{" + b" " * 20 * 2**20), "more than 200 times its size"),
    ],
    ids=range(15),
)
def test_unreadable_files_name_the_cause(tmp_path, content, message):
    with pytest.raises(CorefbenchError, match=message):
        read_predictions(save(tmp_path / "file", content))


def test_size_limits(tmp_path, monkeypatch):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(source.MAX_BYTES + 1)
    with pytest.raises(CorefbenchError, match="limit of 2,048 MiB"):
        read_predictions(tmp_path / "huge")
    with pytest.raises(CorefbenchError, match="limit of 1 MiB"):
        read_predictions(
            save(tmp_path / "f", gzip.compress(b'{"dialogue_id":1}\n' * 2**16)), max_bytes=2**20
        )
    monkeypatch.setattr(source, "MAX_LINE_BYTES", 2**20)
    with pytest.raises(CorefbenchError, match="a line longer than the limit"):
        read_predictions(save(tmp_path / "line", b"x" * 2**21))


def test_absent_file_and_folder(tmp_path):
    with pytest.raises(CorefbenchError, match="No such file"):
        read_predictions(tmp_path / "absent")
    with pytest.raises(CorefbenchError, match="holds no file to read"):
        read_predictions(tmp_path)


SPLINTERS = [
    *(b"(", b")", b"|", b"\n", b"\t", b" ", b"#", b"-", b"1", b"[", b"]", b'"', b"\xff", b"\x0b"),
    *(b"null", b"-1", b"9" * 30, b"1e999", b"\\ud800", b"\n#end document\n", b"\n# empty turn\n"),
    *(b"\n#begin document\n", b"\n# newdoc\n", b"[1/2]", b".1", b"\xc2\xb2", b"\x01", b"true"),
]


@pytest.mark.slow
def test_damaged_files_give_a_score_or_a_clear_error(tmp_path, text):
    rng = random.Random(0)
    clean = text.encode()
    outcomes = set()
    for _ in range(250):
        content = clean
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(content) + 1)
            stop = start + rng.choice([0, 0, 1, 1, 5, 40])
            content = content[:start] + rng.choice([b"", *SPLINTERS]) + content[stop:]
        path = save(tmp_path / "damaged", content)
        for use in (
            lambda p: evaluate(p, TOY),
            lambda p: evaluate(p, p),
            lambda p: read_dialogues(p),
        ):
            with warnings.catch_warnings(action="ignore"):
                try:
                    use(path)
                    outcomes.add("read")
                except CorefbenchError:
                    outcomes.add("refused")
    assert outcomes == {"read", "refused"}
