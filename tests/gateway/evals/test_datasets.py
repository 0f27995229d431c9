"""Data sets are read from every supported format and from the Hub, and a bad row is named."""

import csv
import gzip
import io
import json
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.errors import GatewayError
from gateway.evals.data.source import load_samples
from gateway.evals.requests import Source
from tests.adapters.local.hub import serving
from tests.support.measuring import ECHO, command, numbered, write_lines
from tests.support.needs import require_module, shared

ROWS = [{"question": "Café, or tea?", "answer": "no"}, {"question": "Which code?", "answer": "010"}]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def read(path, variables=None, home=None, **source):
    server_settings = SimpleNamespace(variables=variables or {}, home=home)
    return list(
        load_samples(Source(dataset=str(path), **source), server_settings, lambda name: (home or path.parent) / name)
    )


def pairs(samples):
    return [{"question": one.question, "answer": one.answers[0]} for one in samples]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.jsonl", ("\ufeff" + LINES.replace("\n", "\r\n\r\n")).encode()),
        ("a.jsonl", LINES.encode("utf-16")),
        ("a.jsonl.gz", gzip.compress(LINES.encode(), mtime=0)),
        ("a.json", LINES.replace("question", "PROMPT").replace("answer", "Ground Truth").encode()),
        ("a.json", json.dumps(ROWS, indent=2).encode()),
        ("a.json", json.dumps({"name": "mine", "data": ROWS}).encode()),
        ("a.json", json.dumps({"name": {"data": []}, "samples": ROWS}, indent=1).encode()),
        ("a.csv", b'Task,Gold\n"Caf\xc3\xa9, or tea?",no\nWhich code?,010'),
        (
            "a.csv",
            'sep=;\nMy questions;\n\nInput;Target;\nCafé, or tea?;no;\n;;\nWhich code?;="010";\n'.encode("cp1252"),
        ),
        ("a.txt", "question\tfinal_answer\r\nCafé, or tea?\tno\r\nWhich code?\t010\r\n".encode("utf-16")),
        ("a.yml", "tasks:\n- {question: 'Café, or tea?', answer: no}\n- question: Which code?\n  answer: 010".encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_way_to_save_gives_the_same_samples(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    assert pairs(read(tmp_path / name)) == ROWS


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.jsonl", LINES + '\n{"question": "Hi"}', "line 4: it has no answer"),
        ("a.jsonl", LINES + '{"answer": 0', "line 3: it is not valid JSON"),
        ("a.jsonl", LINES + "[1]", "line 3: expected an object"),
        ("a.json", '[\n{"question": "a", "answer": 1},\n{"answer": 0}]', "line 3: it has no question"),
        ("a.csv", 'question,answer\n"a\nb",1\nc,d,e', "line 4: it has more cells"),
        ("a.csv", 'question,answer\n"a,1\nb,2', "line 2: a quote"),
        ("a.csv", "frage,antwort\na,1", "no header names"),
        ("a.yaml", "- prompt: a\n  answer: 1\n  answer: 2", "line 3: 'answer' comes twice"),
        ("a.yaml", "- &a [*a]", "nested too deeply"),
        (
            "a.jsonl",
            '{"question": "a", "answer": 1, "file_name": "../x"}',
            "line 1: `file_name` must name a file beside",
        ),
        ("a.jsonl", '{"question": "a", "answer": 1, "file_name": "x.png"}', "line 1: its file x.png cannot be read"),
        ("a.jsonl", "\n", "has no rows"),
    ],
)
def test_a_bad_row_is_named_by_its_line(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text, encoding="utf-8")
    with pytest.raises(GatewayError, match=cause):
        read(tmp_path / name)


TEXTS = st.text(st.sampled_from("ab é東,;\t|\"'\n#{\u2028"), min_size=1).map(str.strip).filter(bool)


@settings(max_examples=60)
@given(
    st.lists(st.fixed_dictionaries({"question": TEXTS, "answer": TEXTS}), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
)
def test_any_rows_come_back_from_csv_and_jsonl(tmp_path_factory, rows, delimiter):
    text = io.StringIO()
    writer = csv.DictWriter(text, ["question", "answer"], delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    file = tmp_path_factory.getbasetemp() / "any.csv"
    file.write_bytes(text.getvalue().encode())
    assert pairs(read(file)) == pairs(read(write_lines(file.with_suffix(".jsonl"), rows))) == rows


@pytest.mark.parametrize(
    ("path", "count", "check"),
    [
        ("gsm8k", 1319, "number"),
        ("humaneval", 164, "python"),
        ("ifeval", 541, "instruction"),
        ("bfcl/multiple.jsonl", None, "calls"),
    ],
)
def test_a_preset_is_told_from_its_rows(path, count, check):
    file = shared(f"data/{path}")
    samples = read(file)
    assert len(samples) == (count or len(file.read_bytes().splitlines()))
    assert {one.type for sample in samples for one in sample.checks} == {check}


def test_bfcls_own_files_are_read_with_their_answers(tmp_path):
    function = {"name": "math.root", "parameters": {"type": "dict", "properties": {"x": {"type": "float"}}}}
    row = {"id": "simple_0", "question": [[{"role": "user", "content": "Root of 4?"}]], "function": [function]}
    (tmp_path / "possible_answer").mkdir()
    write_lines(
        tmp_path / "possible_answer" / "b.json", [{"id": "simple_0", "ground_truth": [{"math.root": {"x": [4]}}]}]
    )
    (sample,) = read(write_lines(tmp_path / "b.json", [row]))
    assert sample.checks[0].value == [{"math_root": {"x": [4]}}]
    assert sample.tools[0]["function"]["parameters"] == {"type": "object", "properties": {"x": {"type": "number"}}}


@pytest.fixture
def hub(tmp_path):
    """Serve a repository with a card, two configs and Parquet files, as the Hub's own tools lay it out."""
    pyarrow = require_module("pyarrow")
    parquet = require_module("pyarrow.parquet")
    card = {"configs": []}
    for config in ("main", "other"):
        (tmp_path / "hub" / config).mkdir(parents=True)
        files = [{"split": split, "path": f"{config}/{split}-*"} for split in ("train", "test")]
        card["configs"].append({"config_name": config, "data_files": files})
        for split in ("train", "test"):
            table = pyarrow.Table.from_pylist([{"question": f"{config} {split} 7", "answer": "So.\n#### 7"}])
            parquet.write_table(table, tmp_path / "hub" / config / f"{split}-00000-of-00001.parquet")
    (tmp_path / "hub" / "README.md").write_text(f"---\n{json.dumps(card)}\n---\n")
    with serving(tmp_path / "hub") as server:
        yield server


def test_a_preset_comes_from_its_home_and_then_needs_no_network(hub, tmp_path):
    online = {"HF_ENDPOINT": hub.url}
    assert pairs(read("gsm8k", online, tmp_path)) == [{"question": "main test 7", "answer": "7"}]
    hub.requests.clear()
    assert (len(read("gsm8k", online | {"HF_HUB_OFFLINE": "1"}, tmp_path)), hub.requests) == (1, [])
    with pytest.raises(GatewayError, match="Splits with data: train, test"):
        read("hf://lab/sums", online, tmp_path, hf_split="dev")
    hub.fault = "forbid"
    with pytest.raises(GatewayError, match="HF_TOKEN"):
        read("gaia", online, tmp_path)


def test_a_repository_with_no_card_is_read_by_its_names_with_its_attachments(tmp_path):
    folder = tmp_path / "hub" / "2023" / "validation"
    folder.mkdir(parents=True)
    write_lines(folder / "metadata.jsonl", [row | {"file_name": "a.txt"} for row in numbered(1)])
    (folder / "a.txt").write_text("Hi")
    with serving(tmp_path / "hub") as hub:
        assert read("hf://lab/mine", {"HF_ENDPOINT": hub.url}, tmp_path)[0].files == {"a.txt": b"Hi"}


def test_the_command_takes_a_split_a_config_and_a_cache(hub, gateway, provider, tmp_path):
    provider.answer(ECHO)
    words = ("--hf-split", "train", "--hf-config", "other", "--hf-cache-dir", tmp_path / "kept", "--json")
    result = command(gateway, "eval", "--dataset", "hf://lab/sums", "-m", "lab:m", *words, HF_ENDPOINT=hub.url)
    assert [(one["question"], one["correct"]) for one in json.loads(result.stdout)["results"]] == [
        ("other train 7", True)
    ]
    assert (tmp_path / "kept" / "datasets--lab--sums").is_dir()
