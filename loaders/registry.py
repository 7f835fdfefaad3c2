"""The built-in corpora by name."""

from collections.abc import Mapping

from corefbench.loaders.bolt import BOLT
from corefbench.loaders.corpus import Corpus
from corefbench.loaders.friends import FRIENDS, FRIENDS_LUMPED
from corefbench.loaders.gum import GUM
from corefbench.loaders.mudoco import MUDOCO
from corefbench.loaders.ontonotes import ONTONOTES
from corefbench.loaders.sample import SAMPLE

CORPORA: Mapping[str, Corpus] = {
    corpus.name: corpus
    for corpus in (FRIENDS, FRIENDS_LUMPED, MUDOCO, ONTONOTES, BOLT, GUM, SAMPLE)
}
