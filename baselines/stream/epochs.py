"""Drawing the batches of an epoch from several corpora."""

import random
from collections.abc import Sequence
from functools import partial

from corefbench.baselines.stream.augmentation import Augmenter
from corefbench.baselines.stream.model import StreamModel
from corefbench.baselines.stream.names import complete_names
from corefbench.baselines.stream.passages import Passage, make_batches, make_passages
from corefbench.baselines.stream.schemes import schemes_of, source_of
from corefbench.schema import Dialogue


class Epochs:
    def __init__(self, dialogues: Sequence[Dialogue], model: StreamModel) -> None:
        self._model, self._settings = model, model.settings
        self._dialogues = complete_names(dialogues) if model.settings.complete_names else dialogues
        self._schemes = schemes_of(dialogues)
        self._augmenter = Augmenter(self._dialogues, model.settings)

    def batches(self, rng: random.Random) -> list[list[Passage]]:
        settings = self._settings
        passages = []
        for dialogue in self._dialogues:
            share = settings.shares.get(source_of(dialogue.corpus), 1)
            if rng.random() < settings.shares.get(dialogue.corpus, share):
                names = rng.random() >= settings.anonymity
                scheme = self._schemes[dialogue.corpus]
                new_reader = partial(self._model.new_reader, scheme, names=names)
                varied = self._augmenter.vary(dialogue, rng)
                passages += make_passages(varied, new_reader, settings.passage)
        return make_batches(passages, settings.batch_pieces, rng)
