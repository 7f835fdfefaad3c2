"""Keeps keys and passwords out of the files that people share, and out of messages."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping

HIDDEN = "***"

_SECRET_NAME = re.compile(
    r"secret|passw(or)?d|passphrase|credential|authorization|bearer|cookie|(api|access)_?key"
    r"|(token|(^|_)(key|auth|pass|pwd|sig|signature))(_?\d+)?$"
)
_QUOTED = r""""[^"]*"|'[^']*'"""
_Rule = tuple[re.Pattern[str], re.Pattern[str]]
"""What stands before a secret, and the secret. A group in the first is a name that must be one's.

They are apart so that the time is linear, even on a header that someone else wrote.
"""


def _rules(*pairs: tuple[str, str]) -> list[_Rule]:
    return [(re.compile(lead, re.IGNORECASE), re.compile(value)) for lead, value in pairs]


_IN_MESSAGES = _rules(
    (r"://", r"([^\s/:]*:(?!\d+/|//)((?!://)[^\s?])*|[^\s/?]+)(?=@)"),
    (r"[?&]([\w.-]+)=", r"""[^\s&#'"]+"""),
    (r"\b(?:bearer|authorization\W+(?:basic|token)) +", r"""[^\s'",]+"""),
)
_IN_SETTINGS = _IN_MESSAGES + _rules(
    (r"(?<![\w.?&-])([\w.-]+)=", rf"""{_QUOTED}|[^\s'"]+"""),
    (r"(?<![\w.-])(-[\w.-]+)\s+", rf"""{_QUOTED}|(?!--)[^\s'"]+"""),
    (r"""['"]([\w-]+)['"]?: *""", rf"""{_QUOTED}|[^'",}}]+"""),
    (r"""(?<!\S)(?:-u|--user)[\s=]+['"]?""", r"""[^\s:'"]+:[^\s'"]+"""),
)
_SWITCHES = ("", "true", "false")
_SHORTEST_SOUGHT = 6
"""A shorter value, such as the key `EMPTY` of a local server, would match ordinary words."""
_known: set[str] = set()


def is_secret(name: str, value: str) -> bool:
    """Go by the name: `api_key`, `HF_TOKEN` and `--password` are, and `max_tokens` is not."""
    return _is_secret_name(name) and value.lower() not in _SWITCHES


def _is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", name).lower()))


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


def register_secrets(options: Mapping[str, str]) -> None:
    """Note the secrets that a system is given, in case one of its errors repeats them."""
    for name, option in options.items():
        text = str(option)
        found = [text[start:end].strip("'\"") for start, end in _spans(text, _IN_SETTINGS)]
        passwords = [value.partition(":")[2] for value in found]
        _known.update(found, passwords, [text] if is_secret(name, text) else [])


def argument_values(arguments: Iterable[str]) -> set[str]:
    """All that may be a secret in a program's arguments: whatever is no flag and no file.

    >>> sorted(argument_values(["-k", "one", "--id=two", "-pthree", "."]))
    ['one', 'three', 'two']
    """
    words = (word for text in arguments for word in re.split(r"""[\s'"]+""", text))
    values = (re.sub(r"^(--[^=]*=?|-\w|\w+=(?=[^=]))", "", word) for word in words)
    return {value for value in values if value and not os.path.exists(value)}  # noqa: PTH110


def public_message(text: str, secrets: Iterable[str] = ()) -> str:
    """Hide the credentials of URLs, and the secrets of the options and of the environment."""
    inherited = {v for name, v in os.environ.items() if is_secret(name, v) and v[0] != os.sep}
    for secret in sorted({*_known, *inherited, *secrets}, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SOUGHT:
            text = text.replace(secret, HIDDEN)
    return _hidden(text, _IN_MESSAGES)


def _spans(text: str, rules: list[_Rule]) -> Iterator[tuple[int, int]]:
    for lead, secret in rules:
        position = 0
        while start := lead.search(text, position):
            position = start.end()
            if all(map(_is_secret_name, start.groups())) and (
                found := secret.match(text, position)
            ):
                position = found.end()
                if found[0].lower() not in _SWITCHES:
                    yield found.span()


def _hidden(text: str, rules: list[_Rule]) -> str:
    parts, position = [], 0
    for start, end in sorted(_spans(text, rules)):
        if start >= position:
            parts += [text[position:start], HIDDEN]
        position = max(position, end)
    return "".join([*parts, text[position:]])
