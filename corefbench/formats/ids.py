"""The ways in which tools spell one document's id."""

import re

BEGIN = r"#\s*begin\s+document\b(.*)"
_USUAL = re.compile(r" \((\S+)\); part (\d{1,9})")
_PART = re.compile(r"(?:;|(?<=\)))\s{0,9}part\s{0,9}(\d{1,9});?$", re.IGNORECASE)
_EXTENSION = re.compile(r"\.(\w*conll\w*|txt|jsonl?|jsonlines|xml|tsv)(?=(_\d+)?$)")


def name_in_header(header: str, default: str = "") -> str:
    """Read what follows `#begin document`, as e2e-coref's jsonlines spells it.

    >>> name_in_header("(bc/x); part 002")
    'bc/x_2'
    """
    if usual := _USUAL.fullmatch(header):
        return f"{usual[1]}_{int(usual[2])}"
    name = header.strip()
    part = _PART.search(name)
    name = (name[: part.start()] if part else name).rstrip("; \t")
    if name.startswith("(") and name.endswith(")"):
        name = name[1:-1].strip()
    name = name or default
    return f"{name}_{int(part[1])}" if part else name


def base_name(name: str) -> str:
    """The name without the `_0` that a trip through CoNLL's `part 000` adds."""
    return name.removesuffix("_0")


def plain_name(name: str) -> str:
    """Reduce an id to what its spellings share: no case, punctuation, extension or part 0.

    >>> {plain_name(name) for name in ["(bc/x); part 000", "bc/x_000", "BC-x.conll", "bc_x-part0"]}
    {'bc_x'}
    """
    begin = re.match(BEGIN, name.strip(), re.IGNORECASE)
    name = _EXTENSION.sub("", name_in_header(begin[1] if begin else name).casefold())
    joined = re.sub(r"_part_?(?=[0-9]+$)", "_", re.sub(r"[\W_]+", "_", name).strip("_"))
    return re.sub(r"(?<![^_])0+(?=[0-9])", "", joined).removesuffix("_0") or name
