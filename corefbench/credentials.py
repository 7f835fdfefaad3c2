"""Keeps keys and passwords out of the files that people share, and out of messages."""

import os
import re
from collections.abc import Iterator, Mapping

HIDDEN = "***"

_SECRET_NAME = re.compile(
    r"secret|passw(or)?d|passphrase|credential|authorization|bearer|cookie|(api|access)_?key"
    r"|(token|(^|_)(key|auth|pass|pwd|sig|signature))(_?\d+)?$"
)
_QUOTED = r""""[^"]*"|'[^']*'"""
# Each pattern has a `value`, which is a secret unless a `name` beside it says otherwise.
_IN_MESSAGES = [
    re.compile(r"://(?P<value>[^\s/:]*:(?!\d+/)[^\s?]*|[^\s/?]+)@"),
    re.compile(r"""[?&](?P<name>[\w.-]+)=(?P<value>[^\s&#'"]+)"""),
    re.compile(r"""(?i)\b(?:bearer|authorization\W+(?:basic|token)) +(?P<value>[^\s'",]+)"""),
]
_IN_SETTINGS = [
    *_IN_MESSAGES,
    re.compile(rf"""(?<![\w.?&-])(?P<name>[\w.-]+)=(?=(?P<value>{_QUOTED}|[^\s'"]+))"""),
    re.compile(rf"""(?<![\w-])(?P<name>-[\w.-]+)\s+(?=(?P<value>{_QUOTED}|(?!--)[^\s'"]+))"""),
    re.compile(rf"""['"](?P<name>[\w-]+)['"]?: *(?=(?P<value>{_QUOTED}|[^'",}}]+))"""),
    re.compile(r"""(?<!\S)(?:-u|--user)[\s=]+['"]?(?P<value>[^\s:'"]+:[^\s'"]+)"""),
]
_SHORTEST_SOUGHT = 6
"""A shorter value, such as the key `EMPTY` of a local server, would match ordinary words."""
_known: set[str] = set()


def is_secret(name: str, value: str) -> bool:
    """Go by the name: `api_key`, `HF_TOKEN` and `--password` are, and `max_tokens` is not."""
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return bool(_SECRET_NAME.search(words)) and value.lower() not in ("", "true", "false")


def public_setting(text: str) -> str:
    """Hide the secrets in a command line or in the value of an option.

    >>> public_setting("prog --api-key sk-1 --url https://ann:pw@host/v1?token=abc&n=2")
    'prog --api-key *** --url https://***@host/v1?token=***&n=2'
    """
    return _hidden(text, _IN_SETTINGS)


def public_options(options: Mapping[str, str]) -> dict[str, str]:
    return {
        name: HIDDEN if is_secret(name, str(value)) else public_setting(str(value))
        for name, value in options.items()
    }


def remember(options: Mapping[str, str]) -> None:
    """Note the secrets that a system is given, in case one of its errors repeats them."""
    for name, option in options.items():
        text = str(option)
        found = [text[start:end].strip("'\"") for start, end in _spans(text, _IN_SETTINGS)]
        passwords = [value.partition(":")[2] for value in found]
        _known.update(found, passwords, [text] if is_secret(name, text) else [])


def public_message(text: str) -> str:
    """Hide the credentials of URLs, and the secrets of the options and of the environment."""
    inherited = {v for name, v in os.environ.items() if is_secret(name, v) and v[0] != os.sep}
    for secret in sorted(_known | inherited, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SOUGHT:
            text = text.replace(secret, HIDDEN)
    return _hidden(text, _IN_MESSAGES)


def _spans(text: str, patterns: list[re.Pattern[str]]) -> Iterator[tuple[int, int]]:
    for pattern in patterns:
        for match in pattern.finditer(text):
            if "name" not in pattern.groupindex or is_secret(match["name"], match["value"]):
                yield match.span("value")


def _hidden(text: str, patterns: list[re.Pattern[str]]) -> str:
    parts, position = [], 0
    for start, end in sorted(_spans(text, patterns)):
        if start >= position:
            parts += [text[position:start], HIDDEN]
        position = max(position, end)
    return "".join([*parts, text[position:]])
