"""The built-in corpora by name."""

from collections.abc import Mapping

from corefbench.loaders.corpus import Corpus
from corefbench.loaders.friends import FRIENDS, FRIENDS_LUMPED
from corefbench.loaders.mudoco import MUDOCO
from corefbench.loaders.sample import SAMPLE

CORPORA: Mapping[str, Corpus] = {
    corpus.name: corpus for corpus in (FRIENDS, FRIENDS_LUMPED, MUDOCO, SAMPLE)
}
