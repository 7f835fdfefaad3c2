"""The corpora of a benchmark: which are loaded, and what their columns and files are called."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from corefbench.errors import CorefbenchError, argument, excerpt, warn
from corefbench.loaders import CORPORA, load_gold
from corefbench.loaders.gold import load_at_hand
from corefbench.loaders.registry import OPEN_CORPORA, SUITES
from corefbench.schema import Gold
from corefbench.tasks.evaluation import Signature

CorpusLike: TypeAlias = str | Path | Gold


def load_corpora(
    corpora: Sequence[CorpusLike],
    suite: str | None,
    split: str | None,
    domains: Sequence[str],
    data_dirs: Mapping[str, str | Path],
    reading: Mapping[str, Any],
) -> tuple[list[Gold], list[str]]:
    """Return the golds, and what is left out. Only those of a suite may lack anything."""
    if suite is not None and (corpora or suite not in SUITES):
        raise CorefbenchError(
            f"{argument('suite')} is {' or '.join(SUITES)}, and stands in place of "
            f"{argument('corpora')}."
        )
    wanted = corpora or (SUITES[suite] if suite else OPEN_CORPORA)
    if unused := [name for name in data_dirs if name not in wanted]:
        raise CorefbenchError(f"{argument('data_dirs')} names {unused[0]}, which is not run.")

    has_files = any(not isinstance(c, Gold) and c not in CORPORA for c in corpora)

    def load(corpus: str | Path, chosen: Sequence[str]) -> Gold:
        # An option that is meant for a file must not draw a warning from a built-in corpus.
        own = {} if corpus in CORPORA and has_files else reading
        folder = data_dirs.get(str(corpus))
        return load_gold(corpus, split, data_dir=folder, domains=chosen or None, **own)

    golds, left_out, errors, unmatched = [], [], [], {*domains}
    for corpus in wanted:
        if isinstance(corpus, Gold):
            golds.append(corpus)
            continue
        whole = None if corpus in CORPORA else load(corpus, [])
        known = _domains_in(whole) if whole else CORPORA[str(corpus)].domains
        chosen = [domain for domain in known if domain in domains]
        unmatched -= {*chosen}
        if corpora or corpus in data_dirs:
            golds.append(whole if whole and not chosen else load(corpus, chosen))
            continue
        gold, absent, error = load_at_hand(str(corpus), split, chosen, **reading)
        golds += [gold] if gold else []
        if error:
            errors.append(error)
            left_out.append(absent)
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
