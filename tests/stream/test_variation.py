import random

from corefbench.baselines.stream.variation import epoch_batches
from tests.stream import toys
from tests.training import tiny


def turns_of(model, dialogue, seed):
    ((passage,),) = epoch_batches([dialogue], model, random.Random(seed))
    return list(zip(passage.turns, passage.entities, strict=True))


def test_a_late_start_drops_up_to_a_third_and_meets_the_speakers_anew(bert):
    model, dialogue = toys.untrained(bert, late_start=1), toys.chatter(9, speakers=2)
    epochs = [turns_of(model, dialogue, seed) for seed in range(20)]
    assert {len(turns) for turns in epochs} == {6, 7, 8}
    for turns in epochs:
        assert turns[0][0].speaker.is_new
        assert [t.tokens for t, _ in turns] == [t.tokens for t in dialogue.turns[-len(turns) :]]


def test_masking_spares_mentions_short_words_and_the_header(bert):
    dialogue = tiny.dialogue(["A: the_vet_called=v saw today"])
    ((plain, _),) = turns_of(toys.untrained(bert), dialogue, 0)
    model = toys.untrained(bert, word_masking=0.999)
    ((masked, _),) = turns_of(model, dialogue, 0)
    today = plain.bounds[-2]
    assert masked.pieces[:today] == plain.pieces[:today]
    assert masked.pieces[today:] == [model.pieces.mask] * (len(plain.pieces) - today)
