import random

import pytest
import torch
from msgspec.structs import replace

from corefbench.baselines.model_folder import read_manifest
from corefbench.baselines.recipes import load_model, train_model
from corefbench.baselines.settings import choose_settings
from corefbench.baselines.span import learning
from corefbench.baselines.span.candidates import prune
from corefbench.baselines.span.network import Ranking, SpanAttention
from corefbench.baselines.span.resolvers import SpanResolver
from corefbench.baselines.span.settings import presets
from corefbench.baselines.span.windows import DialogueReader, PieceSpan
from corefbench.baselines.training.encoders import training_encoder
from corefbench.errors import CorefbenchWarning
from corefbench.harness import runner
from corefbench.schema import Mention, Utterance
from tests.training import tiny

RECIPES = ["span-bl", "span-sr", "span-or", "span-or-sg", "span-or-sg-sa"]


def build(recipe, bert, dialogues=tiny.DIALOGUES, **changes):
    job = tiny.job(recipe, bert, bert, settings=changes)
    settings = choose_settings(job, presets(recipe))
    encoder = training_encoder(job, settings)
    batches = learning.epoch_batches(dialogues, encoder.pieces, settings, random.Random(0))
    return learning.SpanModel(encoder, settings), batches, encoder


def gradients(model, batch, **changes):
    model.eval().zero_grad()
    model.settings = replace(model.settings, **changes)
    torch.manual_seed(0)
    model(batch).backward()
    return {name: p.grad for name, p in model.named_parameters() if p.grad is not None}


@pytest.mark.parametrize("recipe", RECIPES)
def test_each_variant_overfits(recipe, trained):
    # Online decoding costs BL the mentions that are still alone, however well it has learnt.
    model = load_model(trained(recipe), {"offline": str(recipe == "span-bl")})
    # Nor can BL, which has no mention loss, learn a span that is always pruned for crossing.
    floor = 0.9 if recipe == "span-bl" else 1
    assert runner.run(model, tiny.GOLD, name=recipe).evaluation.scores.headline >= floor


def test_every_parameter_of_the_full_model_learns(bert):
    model, batches, _ = build("span-or-sg-sa", bert)
    found = gradients(model, batches[0])
    assert found.keys() == dict(model.named_parameters()).keys()
    for name in ["speaker_tokens.weight", "self_attention.query", "self_attention.value"]:
        assert found[name].any(), name


@pytest.mark.parametrize(
    ("weight", "reached", "untouched"),
    [
        ("mention_weight", "mention_scorer.0.weight", "speaker_scorer.weight"),
        ("speaker_weight", "speaker_scorer.weight", "mention_scorer.0.weight"),
    ],
)
def test_an_added_loss_reaches_its_scorer_and_the_encoder(bert, weight, reached, untouched):
    model, batches, _ = build("span-or-sg", bert)
    without = gradients(model, batches[0], **{weight: 0.0})
    with_loss = gradients(model, batches[0], **{weight: 1.0})
    for name in [reached, "encoder.encoder.layer.0.output.dense.weight"]:
        assert not torch.allclose(with_loss[name], without[name]), name
    torch.testing.assert_close(with_loss[untouched], without[untouched])


@pytest.mark.parametrize("sampling", [True, False])
def test_negative_sampling_balances_the_mention_loss(bert, monkeypatch, sampling):
    model, batches, _ = build(
        "span-sr", bert, tiny.DIALOGUES[:1], negative_sampling=sampling, keep_ratio=2
    )
    sizes = []
    monkeypatch.setattr(
        learning, "_binary_loss", lambda p, n: sizes.append((len(p), len(n))) or p.sum()
    )
    model(batches[0])
    [(positive, negative)] = sizes
    assert positive == 8
    assert negative == 8 if sampling else negative > 8


def test_coreference_loss_is_the_marginal_likelihood():
    # PieceSpan 2 has two right antecedents; candidate 1 has one, and may not look ahead.
    ranking = Ranking(
        torch.tensor([[0, 2], [0, 1], [0, 1]]),
        torch.tensor([[3.0, 0.0], [1.0, 2.0], [1.0, 1.0]]).log(),
    )
    loss = learning._coreference_loss(ranking, torch.tensor([1, 1, 1, 0]), torch.tensor([1, 2, 3]))
    assert torch.exp(-loss).item() == pytest.approx(3 / 4 * 3 / 4 * 1 / 3)


def test_online_examples_have_gold_history_and_learn_the_latest_turn_only(bert):
    lines = ["A: Kim=k called .", *["B: no no no no no ."] * 3, "A: I=a saw her=k ."]
    model, [batch], _ = build("span-or", bert, [tiny.dialogue(lines)], window=16)
    past, new = examples_of(model, batch)[-1]
    assert 0 not in batch[0].windows[-1].offsets
    assert [span.turn for span in past] == [0]
    assert {span.turn for span in new} == {4}
    assert len(model._turn_examples(batch).gold_scores) == 3


def examples_of(model, batch):
    """Each turn's history, and its new candidates."""
    examples, found = model._turn_examples(batch), {}
    for index, span in enumerate(examples.candidates.spans):
        found.setdefault(examples.example[index], ([], []))[index in examples.new].append(span)
    return [*found.values()]


def test_the_turns_of_a_batch_do_not_see_each_other(bert):
    settings = {"memory": 0, "negative_sampling": False, "speaker_weight": 0.0, "feature_std": 1}
    model, batches, _ = build("span-or-sg-sa", bert, **settings)
    torch.nn.init.normal_(model.self_attention.query, std=0.02)  # So that attention spreads.
    batch = batches[0]
    assert len({id(run.entities) for run in batch}) > 1
    alone = sum(model.eval()([run]) for run in batch)
    torch.testing.assert_close(model(batch), alone, rtol=1e-4, atol=0)


@pytest.mark.parametrize("memory", [0, 3, 50])
def test_every_training_turn_has_the_history_that_decoding_offers(bert, memory):
    dialogue = tiny.dialogue(tiny.SCRIPTS[0] * 3)
    model, batches, _ = build(
        "span-or", bert, [dialogue], window=24, windows_per_batch=3, memory=memory
    )
    taught = {new[0].turn: past for batch in batches for past, new in examples_of(model, batch)}
    resolver = SpanResolver(model)
    for turn in dialogue.turns:
        resolver.step(Utterance.of(turn, gold_mentions=True))
        offered = [span for span in resolver._lanes[0].entities if span.turn < turn.turn]
        assert taught[turn.turn] == offered
    assert len(batches) == 4


@pytest.mark.parametrize("save", [tiny.save_bert, tiny.save_roberta])
def test_a_split_encoder_gives_the_vectors_of_a_whole_one(save, tmp_path):
    folder = save(tmp_path)
    whole, batches, _ = build("span-or", folder, frozen_layers=1, split_encoder=False, window=64)
    split, _, _ = build("span-or", folder, frozen_layers=1, window=64)
    windows = [window for batch in batches for run in batch for window in run.windows]
    wanted = whole.eval().encode(windows)
    torch.testing.assert_close(split.eval().encode(windows), wanted)
    split.train().encoder.encoder.layer[1].eval()
    torch.testing.assert_close(split.encode(windows), wanted)


@pytest.mark.parametrize(("megabytes", "passes"), [(1, 4), (0, 8)])
def test_frozen_layers_read_a_window_once_if_there_is_room(bert, megabytes, passes):
    model, [batch], _ = build(
        "span-or", bert, tiny.DIALOGUES[:1], frozen_layers=1, cache_megabytes=megabytes
    )
    calls = []
    model.encoder.encoder.layer[0].register_forward_hook(lambda *_: calls.append(1))
    losses = []
    for _ in range(2):
        torch.manual_seed(0)
        losses.append(model.train()(batch).item())
    assert len(calls) == passes
    assert losses[0] == losses[1]


@pytest.mark.parametrize(("recipe", "used"), [("span-sr", 3), ("span-or", 1)])
def test_segment_distance_counts_a_documents_segments(bert, recipe, used):
    dialogues = [tiny.dialogue(tiny.SCRIPTS[0] * 2)]
    model, batches, _ = build(recipe, bert, dialogues, segment_distance=True, window=16)
    gradient = gradients(model, batches[0])["pair_scorer.segment_distance.weight"]
    assert gradient.any(1).tolist() == [row < used for row in range(3)]


@pytest.mark.parametrize("unattended", [False, True])
def test_the_fine_score_is_of_the_attended_vectors(bert, unattended):
    model, batches, _ = build("span-or-sg-sa", bert, unattended_score=unattended)
    torch.nn.init.zeros_(model.self_attention.value)
    assert gradients(model, batches[0])["pair_scorer.product.weight"].any() == unattended


def test_the_online_input_is_equation_3(bert):
    model, _, encoder = build("span-or", bert, window=16, speaker_tokens=2)
    reader = DialogueReader(encoder.pieces, model.settings)
    turns = tiny.dialogue(["A: no no no no", "B: I saw", "A: her", "C: call me today"]).turns
    window = reader.latest_window([part for turn in turns for part in reader.read(turn)])
    words = encoder.tokenizer.convert_ids_to_tokens(window.pieces)
    assert " ".join(words) == "[CLS] 2 I saw 1 her [SEP] 1 call me today [SEP]"
    assert window.speaker_tokens == [0, 2, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0]


def test_the_previous_speaker_is_the_last_other_one(bert):
    model, _, encoder = build("span-sr", bert)
    reader = DialogueReader(encoder.pieces, model.settings)
    turns = tiny.dialogue([f"{speaker}: no" for speaker in "AABBCA"]).turns
    assert [reader.read(turn)[0].previous_speaker for turn in turns] == [-1, -1, 0, 0, 1, 2]


def test_a_long_turn_is_cut_at_sentences_and_spans_stay_inside_them(bert):
    model, _, encoder = build("span-or", bert, window=16)
    [turn] = tiny.dialogue(["A: " + "no no no no . " * 3 + "no " * 14]).turns
    reader = DialogueReader(encoder.pieces, model.settings)
    parts = reader.read(turn)
    assert [(p.tokens.start, p.tokens.stop) for p in parts] == [
        (0, 10),
        (10, 15),
        (15, 27),
        (27, 29),
    ]
    assert len(reader.latest_window(parts[:3]).pieces) == 16
    assert not any(span.start < 5 < span.end for span in parts[0].spans(6))


def test_pruning_keeps_nested_spans_and_skips_crossing_ones():
    scored = {(0, 2): 5, (0, 4): 7, (1, 4): 9, (2, 3): 6, (3, 5): 8, (4, 5): 4, (5, 6): 3}
    spans = [PieceSpan(0, start, end, start, end - 1, 0, 0, -1, 0) for start, end in scored]
    kept = prune(spans, [*scored.values()], 4)
    assert [spans[index][1:3] for index in kept] == [(0, 4), (1, 4), (2, 3), (4, 5)]


def test_fresh_self_attention_leaves_span_vectors_alone():
    shared, *own = torch.randn(21, 256, generator=torch.Generator().manual_seed(0))
    vectors = 0.9 * shared + 0.45 * torch.stack(own)  # As alike as those of a trained model.
    torch.testing.assert_close(SpanAttention(256)(vectors), vectors, atol=0.01, rtol=0)


@pytest.mark.parametrize("recipe", ["span-sr", "span-or-sg-sa"])
@pytest.mark.parametrize("span_size", [0, 32])
def test_the_model_keeps_to_its_device_and_survives_half_precision(bert, recipe, span_size):
    """Stands in for a GPU: a tensor made on the default device, not the model's, fails here."""
    model, batches, _ = build(recipe, bert, span_size=span_size)
    with torch.device("meta"):
        with torch.autocast("cpu", torch.bfloat16):
            loss = model(batches[0])
        resolver = SpanResolver(model)
        for turn in tiny.DIALOGUES[0].turns:
            resolver.step(Utterance.of(turn))
    loss.backward()
    assert loss.dtype == torch.float32
    assert all(p.grad.isfinite().all() for p in model.parameters() if p.grad is not None)


def test_awkward_dialogues_train_with_roberta(tmp_path):
    crowd = [f"S{number}: I=s{number} saw her=k" for number in range(5)]
    dialogues = [
        tiny.dialogue(["A:", ": no", "A: " + "I=a saw the_old_grey_cat=c " * 3, *crowd]),
        tiny.dialogue(["A:"], "empty"),
        tiny.dialogue(["A: no"], "no mentions"),
    ]
    settings = {"window": 24, "speaker_tokens": 2}
    roberta = tiny.save_roberta(tmp_path / "roberta")
    job = tiny.job("span-or-sg-sa", roberta, tmp_path / "m", train=dialogues, settings=settings)
    with pytest.warns(CorefbenchWarning, match="`warm_start`"):
        first, second = train_model(job).training["epochs"]
    assert second["loss"] < first["loss"]


def test_the_paper_preset_is_appendix_a2():
    online = presets("span-or-sg-sa", short_mentions=True)["paper"]
    assert next(iter(presets("span-sr", short_mentions=True))) == "paper"
    assert (online.encoder_lr, online.head_lr, online.dropout) == (2e-5, 2e-4, 0.3)
    assert (online.window, online.max_width, online.antecedents, online.memory) == (384, 6, 20, 0)
    assert (online.mention_weight, online.speaker_weight) == (0.1, 0.1)
    assert online.windows_per_batch * online.batches_per_step == 16
    assert (online.separate_head, online.adam_epsilon, online.feature_std) == (True, 1e-6, 0.02)
    assert (online.feature_dropout, online.segment_distance) == (True, True)
    assert not online.unattended_score
    other = presets("span-bl")["paper"]
    assert (other.max_width, other.antecedents, other.mention_weight) == (25, 50, 0)


@pytest.mark.parametrize(
    ("scheme", "spans", "width"), [("people", "heads", 3), ("all", "heads", 15), (None, None, 15)]
)
def test_spans_are_short_on_a_corpus_that_declares_so(bert, tmp_path, scheme, spans, width):
    validation = replace(tiny.GOLD, scheme=scheme, spans=spans)
    job = tiny.job("span-sr", bert, tmp_path, validation=validation, epochs=1)
    del job.settings["max_width"]
    assert train_model(job).settings["max_width"] == width


def test_genres_are_those_of_the_first_training_if_it_had_several(bert, trained, tmp_path):
    other = [replace(d, turns=[replace(t, domain="news") for t in d.turns]) for d in tiny.DIALOGUES]
    both = tiny.job("span-sr", bert, tmp_path / "a", train=[*tiny.DIALOGUES, *other], epochs=1)
    train_model(both)
    train_model(tiny.job("span-or", bert, tmp_path / "b", train=other, warm_start=both.output))
    assert read_manifest(tmp_path / "b").settings["genres"] == ["chat", "news"]
    assert read_manifest(trained("span-sr")).settings["genres"] == []


def test_long_and_nested_mentions_are_learnt(bert, tmp_path):
    dialogue = tiny.dialogue(
        ["A: I saw the_vet_my_cat_did_like_today=v .", "B: did he=v call you=a ?"]
    )
    first, second = dialogue.turns
    nested = [Mention(0, 1, "I", ["a"]), *first.mentions, Mention(4, 5, "my", ["a"])]
    dialogues = [replace(dialogue, turns=[replace(first, mentions=nested), second])]
    gold = replace(tiny.GOLD, dialogues=dialogues)
    settings = {"max_width": 10, "dropout": 0, "validate_every": 100}
    job = tiny.job(
        "span-sr", bert, tmp_path, train=dialogues, validation=gold, epochs=60, settings=settings
    )
    assert train_model(job).training["validation_conll_f1"] == 1
