"""The corpora of a benchmark: which are loaded, and what their columns and files are called."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from corefbench.errors import CorefbenchError, argument, excerpt, warn
from corefbench.loaders import CORPORA, MissingDataError, is_on_disk, load_gold
from corefbench.loaders.registry import OPEN_CORPORA
from corefbench.schema import Gold
from corefbench.tasks.evaluation import Signature

CorpusLike: TypeAlias = str | Path | Gold


def load_corpora(
    corpora: Sequence[CorpusLike],
    split: str | None,
    domains: Sequence[str],
    data_dirs: Mapping[str, str | Path],
    reading: Mapping[str, Any],
) -> tuple[list[Gold], list[str]]:
    """Return the golds, and what is left out. Only the default corpora may lack anything."""
    if unused := [name for name in data_dirs if name not in (corpora or OPEN_CORPORA)]:
        raise CorefbenchError(f"{argument('data_dirs')} names {unused[0]}, which is not run.")

    has_files = any(not isinstance(c, Gold) and c not in CORPORA for c in corpora)

    def load(corpus: str | Path, chosen: Sequence[str]) -> Gold:
        # An option that is meant for a file must not draw a warning from a built-in corpus.
        own = {} if corpus in CORPORA and has_files else reading
        folder = data_dirs.get(str(corpus))
        return load_gold(corpus, split, data_dir=folder, domains=chosen or None, **own)

    golds, left_out, errors, unmatched = [], [], [], {*domains}
    for corpus in corpora or OPEN_CORPORA:
        if isinstance(corpus, Gold):
            golds.append(corpus)
            continue
        whole = None if corpus in CORPORA else load(corpus, [])
        known = _domains_in(whole) if whole else CORPORA[str(corpus)].domains
        chosen = [domain for domain in known if domain in domains]
        unmatched -= {*chosen}
        try:
            golds.append(whole if whole and not chosen else load(corpus, chosen))
        except MissingDataError as error:
            if corpora or corpus in data_dirs:
                raise
            errors.append(error)
            name, wanted = str(corpus), chosen or known
            present = [d for d in wanted if is_on_disk(name, split or "test", domains=[d])]
            golds += [load(name, present)] if present else []
            absent = ", ".join(domain for domain in wanted if domain not in present)
            left_out.append(f"{name}'s domains {absent}" if present else name)
    if unmatched:
        raise CorefbenchError(f"none of the corpora has the domain {excerpt(min(unmatched))}.")
    if not golds:
        raise errors[0]
    for part, reason in zip(left_out, errors, strict=True):
        warn(f"the table and its mean leave out {part}: {str(reason).splitlines()[0]}")
    for gold in golds:
        if not any(turn.mentions for dialogue in gold.dialogues for turn in dialogue.turns):
            raise CorefbenchError(f"{gold.label} has no labels, so there is nothing to score.")
    return golds, left_out


def column_title(gold: Gold | Signature) -> str:
    remarks = "; ".join(filter(None, [", ".join(gold.domains), gold.variant]))
    return f"{gold.corpus} ({remarks})" if remarks else gold.corpus


def _domains_in(gold: Gold) -> Sequence[str]:
    return sorted({turn.domain for dialogue in gold.dialogues for turn in dialogue.turns})
