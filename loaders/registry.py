"""The corpora by name: the built-in ones, then those that installed packages offer."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from corefbench import plugins
from corefbench.errors import CorefbenchError, warn
from corefbench.loaders.ancor import ANCOR
from corefbench.loaders.assistant_chats import ASSISTANT_CHATS
from corefbench.loaders.bolt import BOLT
from corefbench.loaders.codi_crac import CODI_CRAC
from corefbench.loaders.corpus import Corpus
from corefbench.loaders.friends import FRIENDS, FRIENDS_LUMPED
from corefbench.loaders.gum import GUM
from corefbench.loaders.mmc import MMC, MMC_FA, MMC_ZH
from corefbench.loaders.mudoco import MUDOCO
from corefbench.loaders.ontonotes import ONTONOTES
from corefbench.loaders.sample import SAMPLE

BUILT_IN = {
    corpus.name: corpus
    for corpus in (
        *(FRIENDS, FRIENDS_LUMPED, MUDOCO, ONTONOTES, BOLT, GUM, MMC, CODI_CRAC),
        *(MMC_ZH, MMC_FA, ANCOR, ASSISTANT_CHATS, SAMPLE),
    )
}
OPEN_CORPORA = (FRIENDS.name, MUDOCO.name, GUM.name)
"""What a benchmark runs by default. `sample` is a toy, and `friends-lumped` repeats `friends`."""
SUITES: dict[str, tuple[str, ...]] = {"english": (*OPEN_CORPORA, MMC.name, CODI_CRAC.name)}
SUITES["all"] = (*SUITES["english"], MMC_ZH.name, MMC_FA.name, ANCOR.name)


class _Corpora(Mapping[str, Corpus]):
    """A plug-in is imported only when it is named, or when all are listed."""

    def __getitem__(self, name: str) -> Corpus:
        return BUILT_IN.get(name) or _plugged_in(name)

    def __contains__(self, name: object) -> bool:
        return name in BUILT_IN or name in plugins.offered(plugins.CORPORA)

    def __iter__(self) -> Iterator[str]:
        yield from BUILT_IN
        for name, entries in plugins.offered(plugins.CORPORA).items():
            try:
                if name in BUILT_IN:
                    package = plugins.package_of(entries[0])
                    raise CorefbenchError(f"{package} offers {name!r}, a built-in corpus's name.")
                _plugged_in(name)
            except CorefbenchError as error:
                warn(f"{error} It is left out.")
            else:
                yield name

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _plugged_in(name: str) -> Corpus:
    entry = plugins.find_plugin(plugins.CORPORA, name)
    if entry is None:
        raise KeyError(name)
    start = f"cannot load the corpus {name!r} of {plugins.package_of(entry)}"
    try:
        target = entry.load()
        corpus = target() if callable(target) else target
    except Exception as error:
        raise CorefbenchError(f"{start}: {type(error).__name__}: {error}.") from error
    if not isinstance(corpus, Corpus):
        raise CorefbenchError(f"{start}: {entry.value} gives no corefbench.loaders.Corpus.")
    # The leaderboard must not depend on what is installed where it is built.
    return replace(corpus, name=name, rankable=False)


CORPORA: Mapping[str, Corpus] = _Corpora()
