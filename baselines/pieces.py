"""Cutting a corpus's tokens into an encoder's word pieces."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Self
from unicodedata import normalize

from tokenizers import Tokenizer

MAX_PIECES_PER_TOKEN = 12
_CACHED_TOKENS = 50_000


class WordPieces:
    """Gives each token from 1 to MAX_PIECES_PER_TOKEN pieces, whatever its neighbours are."""

    def __init__(self, tokenizer_json: str, special: Mapping[str, str]) -> None:
        """`special` has the texts of `cls_token` and its like."""
        self._tokenizer = Tokenizer.from_str(tokenizer_json)
        number: Any = self._tokenizer.token_to_id
        self.cls, self.sep, self.pad, self.unknown = (
            int(number(special[f"{name}_token"])) for name in ("cls", "sep", "pad", "unk")
        )
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        # A speaker who types "[SEP]" has not ended the input.
        self._tokenizer.encode_special_tokens = True
        self.of_token = lru_cache(_CACHED_TOKENS)(self._cut)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def of_tokens(self, tokens: list[str]) -> tuple[list[int], list[int]]:
        """Return the pieces and their bounds: token i has `pieces[bounds[i] : bounds[i + 1]]`."""
        pieces: list[int] = []
        bounds = [0]
        for token in tokens:
            pieces += self.of_token(token)
            bounds.append(len(pieces))
        return pieces, bounds

    def _cut(self, token: str) -> tuple[int, ...]:
        # The space marks the start of a word for RoBERTa, and BERT ignores it.
        text = " " + normalize("NFC", token).encode(errors="replace").decode()
        pieces = self._tokenizer.encode(text, add_special_tokens=False).ids
        return tuple(pieces[:MAX_PIECES_PER_TOKEN]) or (self.unknown,)
