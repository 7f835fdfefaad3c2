import gzip
import json
import os
import shutil
from pathlib import Path

import pytest

from corefbench.leaderboard import validate_submissions
from tests.leaderboard.folders import FILE, claim_licensed, edit, edit_rows, table

PUBLISHED = Path(__file__).parents[2] / "leaderboard" / "submissions"


def problems(folder):
    (validation,) = validate_submissions([folder])
    assert validation.status == "invalid"
    return "\n".join(validation.problems)


def first_mention(rows):
    return next(row["mentions"][0] for row in rows[1:] if row["mentions"])


def test_every_published_figure_is_that_of_its_file(real_data, monkeypatch):
    monkeypatch.setenv("COREFBENCH_DATA", str(real_data()))
    validations = validate_submissions(sorted(PUBLISHED.glob("*/")))
    assert {v.folder.name: v.problems for v in validations if v.problems} == {}
    assert {r.status for v in validations for r in v.results if r.claim.corpus == "friends"} == {
        "verified"
    }


def test_a_valid_submission_is_verified_and_its_command_is_not_run(cli, folder, monkeypatch):
    monkeypatch.chdir(folder)
    result = cli("submission", "validate", ".", "--json")
    assert (result.status, json.loads(result.out)["status"]) == (0, "verified")
    assert not (folder / "ran").exists()


def test_all_problems_are_listed_at_once(cli, folder):
    claims = {"scores": {"conll_f1": 0.99, "lea": 0.5}, "online": False, "signature": "x"}
    links = {"code": "javascript:alert(1)"}
    edit(folder, claims, authors=[], parameters=-1, speaker_names="yes", colour="red", links=links)
    (folder / "run.py").touch()
    result = cli("submission", "validate", folder)
    assert result.status == 1
    assert "invalid (10 problems)" in result.out
    assert "verified" not in result.out


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ({"scores": {"conll_f1": float("nan")}}, "`scores` is"),
        ({"scores": {"conll_f1": 81.5}}, "<= 1.0"),
        ({"scores": {}}, "lacks conll_f1"),
        ({"gold_mentions": True}, "first line says False"),
        ({"split": "validation"}, "wrong split"),
        ({"split": "train"}, "`split` is 'train'"),
        ({"domains": ["chat"]}, "whose turns are not those"),
        ({"task": "poetry"}, "unknown task"),
        ({"file": "other.jsonl"}, "not a prediction file in this folder"),
        ({"file": "submission.toml"}, "not a prediction file in this folder"),
    ],
)
def test_false_claims(folder, claim, message):
    edit(folder, claim)
    assert message in problems(folder)


@pytest.mark.parametrize(
    "address", ["javascript:alert(1)", "//example.org", "https://example.org\n", 'https://a"b']
)
def test_a_link_is_a_web_address(folder, address):
    edit(folder, links={"code": "https://example.org/?a=1&b=2"})
    assert validate_submissions([folder])[0].status == "verified"
    edit(folder, links={"code": address})
    assert "`links` is" in problems(folder)


def test_a_claim_that_is_a_thousandth_of_a_point_high(folder):
    edit(folder, {"scores": {"conll_f1": table(folder)["results"][0]["scores"]["conll_f1"] + 1e-5}})
    assert "not the claimed" in problems(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.pop(), "1 turn is missing"),
        (lambda rows: rows.clear(), "holds no predictions"),
        (lambda rows: rows.append([1]), "Expected `object`"),
        (lambda rows: first_mention(rows).update(end=99), "outside its turn"),
        (lambda rows: first_mention(rows).update(entity=-5), "not the claimed"),
        (lambda rows: first_mention(rows).update(text="I"), "unknown field `text`"),
        (lambda rows: first_mention(rows).update(entity="old flatmate"), "$.mentions[0].entity"),
        (lambda rows: rows[1].update(tokens=["Guess"]), "unknown field `tokens`"),
        (lambda rows: rows[0]["corefbench"].update(text="Guess"), "unknown field `text`"),
        (lambda rows: rows[0]["corefbench"].update(online=False), "first line says False"),
        (lambda rows: rows[0]["corefbench"].update(gold_mentions=True), "first line says True"),
    ],
)
def test_faulty_predictions(folder, change, message):
    edit_rows(folder, change)
    found = problems(folder)
    assert message in found
    assert "allow_missing" not in found


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "`system` is missing"),
        ("system = ", "not valid TOML"),
        ("a = " + "[\n" * 5000, "not valid TOML"),
        ("a." * 5000 + "a = 1", "past the limit"),
        ("[system" + ".a" * 900 + "]\n" + "a." * 900 + "a = 1", "nested past the limit"),
        ("format_version = 2", "Upgrade corefbench"),
        ("results = [1]", "must be a table"),
    ],
    ids=lambda value: value[:12],
)
def test_faulty_metadata(folder, content, message):
    (folder / "submission.toml").write_text(content)
    assert message in problems(folder)


def test_one_system_enters_a_table_once(folder):
    edit(folder, results=table(folder)["results"] * 2)
    assert "A folder is one system" in problems(folder)


def test_a_file_without_a_result(folder):
    (folder / "late.jsonl").touch()
    assert "late.jsonl is in no result" in problems(folder)


def test_nothing_outside_the_folder_is_read(cli, folder, tmp_path):
    outside = tmp_path / "outside.jsonl"
    outside.write_text("PRIVATE")
    edit(folder, {"corpus": str(outside)})
    assert "the leaderboard has no corpus" in problems(folder)
    for name in str(outside), "../../outside.jsonl":
        edit(folder, {"file": name, "corpus": "sample"})
        assert "is not a prediction file in this folder" in problems(folder)
    edit(folder, {"file": FILE})
    for name in FILE, "submission.toml":
        (folder / name).unlink()
        (folder / name).symlink_to(outside)
        assert f"'{name}' is not a plain file" in problems(folder)
        assert "not valid" not in problems(folder)
    assert cli("submission", "init", folder, "--refresh").status == 1
    assert outside.read_text() == "PRIVATE"


@pytest.mark.posix
def test_a_linked_folder_and_a_pipe_are_refused(folder, tmp_path):
    (tmp_path / "link").symlink_to(folder)
    assert "symbolic link" in problems(tmp_path / "link")
    (folder / FILE).unlink()
    os.mkfifo(folder / FILE)
    assert "not a plain file" in problems(folder)


def test_unpacking_is_bounded(folder):
    (folder / FILE).write_bytes(gzip.compress(b" " * 2**20) * 2000)
    assert "limit of 16 MiB" in problems(folder)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"dialogue_id":1}\n' * 850_000 + "cut off", "at least 100 problems"),
        ('{"dialogue_id":1,"turn":0,"mentions":[' + "{}," * 10**6 + "{}]}", "more JSON objects"),
        ('{"dialogue_id":1,"turn":0,"mentions":[0]}', "Expected `object`, got `int`"),
        ('{"dialogue_id":1,"turn":0,"mentions":{"text":["words"]}}', "unknown field `text`"),
    ],
    ids=["rows", "mentions", "number", "columns"],
)
def test_a_file_of_faults_is_refused_before_it_is_read_whole(folder, content, message):
    (folder / FILE).write_bytes(gzip.compress(content.encode(), 1))
    assert message in problems(folder)


def test_a_licensed_corpus_that_is_absent_is_unverified_never_verified(cli, folder, tmp_path):
    claim_licensed(folder, "ontonotes-conv")
    result = cli("submission", "validate", folder, "--json")
    report = json.loads(result.out)
    (entry,) = report["submissions"][0]["results"]
    assert (result.status, report["status"]) == (0, "unverified")
    assert (entry["status"], entry["scores"]) == ("unverified", None)
    assert cli("submission", "validate", folder, "--strict").status == 1
    named = f"ontonotes-conv={tmp_path / 'typo'}"
    assert cli("submission", "validate", folder, "--data-dir", named).status == 1
    edit_rows(folder, lambda rows: rows[1].update(text="licensed words"))
    assert "more than offsets" in problems(folder)


@pytest.mark.parametrize(
    ("claim", "change", "message"),
    [
        ({}, lambda rows: rows[0]["corefbench"].update(corpus="gum"), "first line says 'gum'"),
        ({}, lambda rows: rows[0]["corefbench"].update(split="dev"), "says 'validation'"),
        ({}, lambda rows: rows[0]["corefbench"].update(task="reg"), "first line says 'reg'"),
        ({}, lambda rows: rows.__delitem__(slice(1, None)), "holds no predictions"),
        ({"signature": "corpus:friends"}, len, "the signature lacks corpus:bolt"),
    ],
)
def test_an_absent_corpus_hides_no_contradiction(folder, claim, change, message):
    claim_licensed(folder, "bolt", **claim)
    edit_rows(folder, change)
    assert message in problems(folder)


def test_an_open_corpus_that_cannot_be_had_is_a_problem(folder):
    edit(folder, {"corpus": "friends"})
    assert "COREFBENCH_OFFLINE" in problems(folder)


@pytest.mark.parametrize("name", ["mine", " MINE ", "\uff4dine"])
def test_a_name_that_is_taken_fails_validation(cli, folder, monkeypatch, name):
    edit(other := shutil.copytree(folder, folder.parent / "other"), system=name)
    assert "is taken by 'mine'" in problems(other)
    monkeypatch.chdir(other)
    assert cli("submission", "validate", ".").status == 1
    edit(other, system="yours")
    assert cli("submission", "validate", ".").status == 0


def test_a_seed_of_no_system_fails_validation(folder):
    edit(folder, seed_of="absent")
    assert "must name a system's first folder" in problems(folder)
