"""Dialogues from LDC's `.coref` files and the `.parse` and `.speaker` files beside them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path

from corefbench.errors import CorefbenchError, counted, excerpt
from corefbench.formats import dialogue_of
from corefbench.formats.format import Contents, Format, Source
from corefbench.formats.parse_warnings import ParseWarnings
from corefbench.formats.source import read_text
from corefbench.loaders.ldc_sgml import Line, parse_coref
from corefbench.loaders.sentences import Sentence, to_documents
from corefbench.schema import Dialogue

COREF_SUFFIX = re.compile(r"\.coref(?:\.(?:txt|sgml?|xml))?(?:\.gz)?$", re.IGNORECASE)
# The treebank's empty elements by name, since in chat *hugs* is a word.
_TRACE = re.compile(r"\*(?:(?:PRO|pro|T|U|\?|EXP|ICH|RNR|PPA|NOT|OP)\*)?(?:[-=]\d+)*")
_LEAF = re.compile(r"\(([^\s()]++)\s++([^ \t\n()]++)\s*+\)")
_ESCAPES = {
    "-LAB-": "<",
    "-RAB-": ">",
    "-AMP-": "&",
    "-LRB-": "(",
    "-RRB-": ")",
    "-LSB-": "[",
    "-RSB-": "]",
    "-LCB-": "{",
    "-RCB-": "}",
}
_ESCAPE = re.compile("|".join(_ESCAPES))
_SLASHED = ("/.", "/?", "/-")
_SPEAKER_FIELDS = 5


def document_name(path: Path) -> str:
    return COREF_SUFFIX.sub("", path.name)


def read_coref_files(files: Iterable[tuple[Source, str]], corpus: str) -> list[Dialogue]:
    """Read each file as its domain. A part is a dialogue, named `<file>_<part>`."""
    warnings = ParseWarnings(corpus)
    parts: defaultdict[str, list[Sentence]] = defaultdict(list)
    domain_of = {}
    for source, domain in files:
        path, lines = source.path, parse_coref(source)
        if not lines:
            warnings.add("files without a sentence left out", str(path))
            continue
        traces, speakers = _traces(path, lines, warnings), _speakers(path, len(lines), warnings)
        for line, is_trace, speaker in zip(lines, traces, speakers, strict=True):
            name = f"{document_name(path)}_{line.part}"
            parts[name].append(_without_traces(line, is_trace, speaker))
            domain_of[name] = domain
    warnings.report()
    documents = to_documents(corpus, parts)
    return [dialogue_of(d, corpus=corpus, domain=domain_of[d.name]) for d in documents]


FORMAT = Format(
    title="LDC's .coref, which starts with `<DOC`",
    recognises=lambda source: re.match(rb"(?i)<DOC\b", source.head),
    read=lambda source, reading: Contents(
        dialogues=read_coref_files([(source, "")], reading.corpus)
    ),
)


def _sibling(path: Path, suffix: str) -> Path | None:
    candidates = (path.with_name(f"{document_name(path)}{suffix}{gz}") for gz in ("", ".gz"))
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def _traces(path: Path, lines: list[Line], warnings: ParseWarnings) -> list[list[bool]]:
    """Tell, for each token of each line, whether it is a trace."""
    parse = _sibling(path, ".parse")
    if parse is None:
        for _ in range(sum(line.tokens.count("0") for line in lines)):
            warnings.add("tokens `0` kept, which only a .parse file tells from traces", str(path))
        return [[bool(_TRACE.fullmatch(token)) for token in line.tokens] for line in lines]

    leaves = _LEAF.findall(read_text(parse))
    tokens = [token for line in lines for token in line.tokens]
    if len(leaves) != len(tokens):
        raise CorefbenchError(
            f"{parse} has {counted(len(leaves), 'leaf', 'leaves')}, but {path.name} has "
            f"{counted(len(tokens), 'token')}. They must be of the same text."
        )
    for (tag, word), token in zip(leaves, tokens, strict=True):
        if tag == "-NONE-" and word != token:
            raise CorefbenchError(
                f"{parse} has the trace {excerpt(word)} where {path.name} has {excerpt(token)}. "
                "They must be of the same text."
            )
    flags = (tag == "-NONE-" for tag, _ in leaves)
    return [[next(flags) for _ in line.tokens] for line in lines]


def _speakers(path: Path, sentences: int, warnings: ParseWarnings) -> list[list[str]]:
    source = _sibling(path, ".speaker")
    if source is None:
        warnings.add("files with unknown speakers, for want of a .speaker file", str(path))
        return [[] for _ in range(sentences)]
    speakers = []
    for number, row in enumerate(read_text(source).split("\n"), 1):
        fields = row.split()
        if len(fields) >= _SPEAKER_FIELDS:
            name = " ".join(fields[2:-2])
            speakers.append([] if name == "-" else [name])
        elif fields == ["-"]:
            speakers.append([])
        elif fields:
            raise CorefbenchError(
                f"{source} line {number}: {excerpt(row)} is neither `-` nor "
                "`start stop name gender competence`."
            )
    if len(speakers) > sentences:
        raise CorefbenchError(
            f"{source} has {counted(len(speakers), 'line')}, but {path.name} has "
            f"{counted(sentences, 'sentence')}. They must be of the same text."
        )
    return speakers + [[] for _ in range(sentences - len(speakers))]


def _without_traces(line: Line, is_trace: list[bool], speakers: list[str]) -> Sentence:
    """Remove traces and escapes. A mention of nothing but traces goes with them."""
    kept_before = list(accumulate((not trace for trace in is_trace), initial=0))
    shifted = [(kept_before[start], kept_before[end], entity) for start, end, entity in line.spans]
    return Sentence(
        [_unescape(token) for token, trace in zip(line.tokens, is_trace, strict=True) if not trace],
        speakers,
        [(start, end, entity) for start, end, entity in shifted if start < end],
    )


def _unescape(token: str) -> str:
    if token in _SLASHED:
        return token[1:]
    return _ESCAPE.sub(lambda escape: _ESCAPES[escape.group()], token)
