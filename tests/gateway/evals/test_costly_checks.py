"""No check, reply or data file holds up the server. Each input here would take minutes or gigabytes if it did."""

import pytest

from adapters.errors import GatewayError
from gateway.evals.data.hub import Repository
from gateway.evals.data.rows import read_rows
from gateway.evals.data.yaml_rows import yaml_rows
from gateway.evals.scoring.checks import Attempt, score_attempt, validate_check
from gateway.evals.types import Check, Output, Sample

pytestmark = pytest.mark.timeout(60)

ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
SENTENCES = {"id": "length_constraints:number_sentences", "relation": "at least", "num_sentences": 1}


async def score_reply(check, reply):
    sample = Sample(index=0, id="0", question="?", checks=[check])
    return (await score_attempt(Attempt(sample, Output(response=reply), None)))[0]


def test_a_pattern_that_is_costly_to_compile_is_refused():
    with pytest.raises(ValueError, match="takes over"):
        validate_check(Check("regex", "((a{200}){200}){200}"))


async def test_a_pattern_that_backtracks_is_named():
    with pytest.raises(GatewayError, match=r"aa\)\+\$' takes over 2 s"):
        await score_reply(Check("regex", "^(a|aa)+$"), "a" * 60 + "!")


@pytest.mark.parametrize(
    ("check", "reply"),
    [
        (Check("instruction", SENTENCES), "Hi" + "\n" * 300_000 + "there"),
        (Check("instruction", SENTENCES), "Hi. " + "a." * 200_000 + "bc"),
        (Check("number", ["7"]), "1" + ".111" * 100_000 + " so 7"),
        (Check("number", ["7"]), "1" + ",111" * 100_000 + "1 so 7"),
    ],
    ids=["blank lines", "initials", "dots", "commas"],
)
async def test_a_degenerate_reply_is_scored(check, reply):
    assert (await score_reply(check, reply)).passed


def test_a_key_made_of_aliases_is_refused():
    with pytest.raises(ValueError, match="a key must be text"):
        list(yaml_rows(ALIASES + "? *a39\n: 1\n", ["tasks"]))


def test_aliases_cannot_multiply_a_long_text():
    text = f"- question: &long {'x' * 100_000}\n  answer: [{'*long, ' * 3000}]\n"
    with pytest.raises(ValueError, match="with its aliases"):
        list(yaml_rows(text, ["tasks"]))


def test_a_line_that_opens_with_much_white_space_is_read(tmp_path):
    (tmp_path / "rows.jsonl").write_text(" " * 300_000 + '{"question": "?"}\n')
    assert [row.value for row in read_rows(tmp_path / "rows.jsonl", ["question"])] == [{"question": "?"}]


def test_a_data_sets_card_that_is_costly_to_read_is_named(tmp_path):
    snapshot = tmp_path / "datasets--owner--name" / "snapshots" / ("0" * 40)
    snapshot.mkdir(parents=True)
    (snapshot / "README.md").write_text(f"---\n{ALIASES}configs: [{{config_name: *a39, data_files: a.csv}}]\n---\n")
    repository = Repository(f"hf://owner/name@{'0' * 40}", {"HF_HUB_OFFLINE": "1"}, tmp_path)
    with pytest.raises(GatewayError, match="card of owner/name takes over"):
        repository.data_files(None, None)
