"""The coreference metrics, as counts for each dialogue. They follow Pradhan et al. (2014)."""

import numpy as np

from corefbench.arrays import Floats, Ints
from corefbench.metrics.assignment import best_matching
from corefbench.metrics.overlap import Overlap, Side
from corefbench.metrics.scores import Counts, Ratio


def mentions(overlap: Overlap) -> Counts:
    """Count the spans that both sides have."""
    found = overlap.total(overlap.shared)
    return Counts.of(found, gold=overlap.key.mentions, predicted=overlap.response.mentions)


def muc(overlap: Overlap) -> Counts:
    """Count the fewest links that hold each entity together (Vilain et al., 1995)."""
    key, response = overlap.key, overlap.response
    kept = overlap.total(np.maximum(overlap.shared - 1, 0))
    return Counts.of(
        kept, gold=key.total(key.size - 1), predicted=response.total(response.size - 1)
    )


def b_cubed(overlap: Overlap) -> Counts:
    """Give each mention the share of its entity that stays with it (Bagga and Baldwin, 1998)."""

    def ratio(side: Side) -> Ratio:
        return Ratio(overlap.total(overlap.shared**2 / side.cell_size), side.mentions)

    return Counts(recall=ratio(overlap.key), precision=ratio(overlap.response))


def ceaf_m(overlap: Overlap) -> Counts:
    """Align entities one to one, for the most mentions in common (Luo, 2005, phi 3)."""
    aligned = _aligned(overlap, overlap.shared)
    return Counts.of(aligned, gold=overlap.key.mentions, predicted=overlap.response.mentions)


def ceaf_e(overlap: Overlap) -> Counts:
    """Align entities one to one, for the greatest sum of Dice scores (Luo, 2005, phi 4)."""
    key, response = overlap.key, overlap.response
    aligned = _aligned(overlap, 2 * overlap.shared / (key.cell_size + response.cell_size))
    return Counts.of(aligned, gold=key.total(), predicted=response.total())


def lea(overlap: Overlap) -> Counts:
    """Weigh the share of each entity's links that is found by its size (Moosavi and Strube, 2016).

    A singleton has one link, to itself, which only a singleton on the other side finds.
    """
    both_singletons = (overlap.key.cell_size == 1) & (overlap.response.cell_size == 1)
    found = _links(overlap.shared) + both_singletons

    def ratio(side: Side) -> Ratio:
        size = side.cell_size
        return Ratio(overlap.total(size * found / np.maximum(_pairs(size), 1)), side.mentions)

    return Counts(recall=ratio(overlap.key), precision=ratio(overlap.response))


def blanc_links(overlap: Overlap) -> Counts:
    """Count pairs of mentions of one entity: the first half of BLANC (Luo et al., 2014)."""
    key, response = overlap.key, overlap.response
    return Counts.of(
        overlap.total(_links(overlap.shared)),
        gold=key.total(_pairs(key.size)),
        predicted=response.total(_pairs(response.size)),
    )


def blanc_non_links(overlap: Overlap) -> Counts:
    """Count pairs of mentions of different entities in one dialogue: the second half of BLANC."""

    def apart(side: Side) -> Floats:
        return _pairs(side.mentions) - side.total(_pairs(side.size))

    key, response = overlap.key, overlap.response
    together_on_a_side = (
        key.total(_pairs(key.found))
        + response.total(_pairs(response.found))
        - overlap.total(_pairs(overlap.shared))
    )
    apart_on_both = _pairs(overlap.total(overlap.shared)) - together_on_a_side
    return Counts.of(apart_on_both, gold=apart(key), predicted=apart(response))


def _pairs(size: Ints | Floats) -> Floats:
    return size * (size - 1) / 2


def _links(shared: Floats) -> Floats:
    """Count pairs, where one member may be a fraction, and its links then count as much."""
    whole = np.floor(shared)
    return _pairs(whole) + whole * (shared - whole)


def _aligned(overlap: Overlap, similarity: Floats) -> Floats:
    chosen = best_matching(overlap.key.cell_entity, overlap.response.cell_entity, similarity)
    return overlap.total(similarity * chosen)
