import gzip

import pytest

from corefbench import CorefbenchError
from corefbench.baselines.pair.vectors import read_vectors

GLOVE = "the 1 0\nsong 0 2.5e-1\nAnn -3 3\n. . . 9 9\nrare 5 5\nrarer 7 7\n"


@pytest.fixture
def read(tmp_path):
    def read(content, first=10, needed=()):
        path = tmp_path / "vectors"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_vectors(path, first=first, needed=needed)

    return read


@pytest.mark.parametrize(
    "content",
    [
        GLOVE,
        "6 2\n" + GLOVE.replace("\n", " \n"),
        "\ufeff" + GLOVE.replace("\n", "\r\n\r\n") + "the 8 8",
        GLOVE.replace(" ", "\t"),
        gzip.compress(GLOVE.encode()),
    ],
)
def test_the_text_formats(read, content):
    bags = [("The",), ("Ann",), ("ann",), ("the", "song"), ("the", "unknown"), ()]
    expected = [[1, 0], [-3, 3], [0, 0], [0.5, 0.125], [0.5, 0], [0, 0]]
    assert read(content).means(bags).tolist() == expected


def test_rare_words_are_kept_only_if_needed(read):
    assert read(GLOVE, first=2, needed={"Rarer"}).vocabulary == ["the", "song", "rarer"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no word vectors"),
        ("a 1 2\nb 1\n", "line 2: 'b 1' is not a word and 2 numbers"),
        ("a 1 2\nb 0.1 2 3\n", "line 2"),
        ("a 1 2\nb 1 2 3\n", "line 2"),
        ("a 1 2\nb 1 nan\n", "line 2"),
        ("a 1 2\nb 1 1e99\n", "line 2"),
        ("a 1,5 2\n", "line 1"),
        ("just\nwords\n", "line 1"),
        ("3 2\na 1 2\n", "announces 3 words and has 1"),
        (b"1 2\na \x00\x00\x00\x3f\x00\x00\x00\x3f", "binary"),
    ],
)
def test_bad_files_are_refused(read, content, message):
    with pytest.raises(CorefbenchError, match=message):
        read(content)
