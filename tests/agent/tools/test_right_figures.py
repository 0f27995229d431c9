"""Ordinary files give the right figures through the tools, and each guess is stated."""

import io
import random

import numpy as np
import pandas as pd
from PIL import Image

from bridges.work.ml.dataset import prepare_dataset
from tests.support.documents import workbook
from tests.support.needs import require_module

require_module("pyarrow")

BAR_COLOUR = (31, 119, 180)
GREEK = "\n".join(["πόλη,n", "Δελφοί,1"])
TEXTS = {
    "cp1250": "imię,miasto\nPaweł,Łódź\nMałgorzata,Wrocław\n",
    "cp1251": "\n".join(["имя,город", "Иван,Москва", "Ольга,Казань"]),
    "cp932": "名前,都市\nさくら,東京\nたろう,大阪\n",
}


def query(agent, path, sql, **options):
    result = agent.result("query_database", path=path, query=sql, **options)
    return result["rows"], " ".join(result.get("assumptions", []))


def test_only_rows_that_add_up_are_left_out(agent):
    agent.write("t.csv", "item,amount\nTotal,5\na,25\nb,40\nSubtotal,70\nc,30\nTotal,100\nAverage,25\n")
    rows, notes = query(agent, "t.csv", "SELECT sum(amount) FROM data")
    assert rows == [[100]]
    assert "'Subtotal', 'Total', 'Average'" in notes
    assert "1 row(s) named 'Total' do not add up" in notes
    assert query(agent, "t.csv", "SELECT sum(amount) FROM data", as_written=True) == ([[295]], "")


def test_a_workbook_is_read_as_it_looks_by_every_tool(agent):
    first = [
        ["region", "zip", 2023, None, 2024],
        [None, None, "Q1", "Q2", "Q1", "Q2"],
        ["North", "02134", 10, 1, 2, "=C3+D3"],
        [None, "NA", 20, 3, 4, 5],
    ]
    agent.write("t.xlsx", workbook(*first, [], ["city", "size"], ["Oslo", 7], merged=["C1:D1", "E1:F1", "A3:A4"]))
    rows, notes = query(agent, "t.xlsx", 'SELECT region, sum("2023 Q1"), max(zip) FROM data GROUP BY 1')
    assert rows == [["North", 30, "NA"]]
    assert "recalculate" in notes
    assert "`table_number` to 2" in notes
    assert agent.result("read_spreadsheet_preview", path="t.xlsx", table_number=2)["preview"] == [["Oslo", 7]]
    text = agent.result("read_local_file", path="t.xlsx")
    for part in ("| zip | 2023 Q1 |", "| North | 02134 | 10 |", "| North | NA | 20 |", "| Oslo | 7 |", "recalculate"):
        assert part in text
    agent.result("knowledge_ingest_workspace_docs")
    assert "| North | 02134 | 10 |" in str(agent.result("kb_search", query="02134"))


def test_numbers_and_versions_are_no_dates_and_a_guess_at_a_date_is_stated(agent):
    lines = [
        "Barrels per day,version,python,dob,at",
        "25000,1.2.10,3.1,03/15/55,2024-03-31T23:30:00-05:00",
        "26000,1.13.11,3.10,,",
    ]
    agent.write("t.csv", "\n".join(lines))
    rows, notes = query(agent, "t.csv", "SELECT * FROM data")
    assert [row[:3] for row in rows] == [[25000, "1.2.10", "3.1"], [26000, "1.13.11", "3.10"]]
    assert "century, and '03/15/55' is read as in 2055" in notes
    assert "converted to UTC" in notes


def test_jsonl_and_parquet_are_tables(agent):
    frame = pd.DataFrame({"item": ["a", "b"], "amount": [30, 40]})
    agent.write("t.jsonl", frame.to_json(orient="records", lines=True))
    agent.write("t.parquet", frame.to_parquet())
    for path in ("t.jsonl", "t.parquet"):
        assert query(agent, path, "SELECT * FROM data")[0] == [["a", 30], ["b", 40]]


def test_a_code_page_is_detected_stated_kept_by_an_edit_and_can_be_named(agent):
    for codec, text in TEXTS.items():
        file = agent.write("t.csv", text.encode(codec))
        shown = agent.result("read_local_file", path="t.csv")
        assert text.strip() in shown
        assert codec in shown
        assert agent.tool("replace_text_in_file", True, path="t.csv", old_text=text[:5], new_text=f"x{text[:5]}")["ok"]
        assert file.read_bytes() == f"x{text}".encode(codec)
    assert query(agent, "t.csv", "SELECT * FROM data")[0][0] == ["さくら", "東京"]
    agent.write("t.html", f"<p>{TEXTS['cp1251']}".encode("cp1251"))
    assert "Москва" in agent.result("read_local_file", path="t.html")
    agent.write("t.csv", GREEK.encode("cp1253"))
    assert agent.result("read_code_file", path="t.csv", encoding="windows-1253") == GREEK
    assert query(agent, "t.csv", "SELECT * FROM data", encoding="cp1253")[0] == [["Δελφοί", 1]]
    assert "name of an encoding" in agent.tool("read_code_file", path="t.csv", encoding="greekish")["message"]


def test_learning_mends_slips_and_can_split_by_group(agent):
    chance = random.Random(0)
    lines = ["Customer No,patient_id,age,ill"]
    for patient in range(40):
        age = chance.uniform(20, 80)
        spellings = chance.choice([["yes", "Yes"], ["no", "No"]])
        lines += [f"{patient * 5 + visit},{patient},{age:.2f},{spellings[visit // 4]}" for visit in range(5)]
    lines.append("200,0,unknown,no")
    agent.write("t.csv", "\n".join(lines))
    about = {"path": "t.csv", "target": "ill"}
    result = agent.result("process_data", **about)
    assert (sorted(result["target_values"]), result["features"]) == (["no", "yes"], ["patient_id", "age"])
    assert "'unknown' counts as missing" in " ".join(result["notes"])
    assert "set `group`" in " ".join(result["warnings"])
    # The age tells the patient, and so the answer, only if a patient's rows are on both sides of a split.
    grouped = agent.result("process_data", group="patient_id", **about)
    assert (grouped["features"], "warnings" in grouped) == (["age"], False)
    assert "'age' alone predicts" in " ".join(result["warnings"])


def test_learning_tells_gaps_from_categories_and_counters_from_features(tmp_path):
    chance = random.Random(0)
    lines = ["customerid,week,patient,income,beds,y"]
    for row in range(120):
        income = chance.randint(1000, 9000) if row % 3 else "not recorded"
        lines.append(f"{row},{row},P{row // 4},{income},{chance.choice('123') if row % 9 else '4+'},{chance.random()}")
    (tmp_path / "t.csv").write_text("\n".join(lines))
    data = prepare_dataset({"file": str(tmp_path / "t.csv")}, "y", "auto", [], 0)
    assert (data.columns("number"), data.columns("category")) == (["week", "income"], ["patient", "beds"])
    assert "'week' only counts the rows" in " ".join(data.notes)
    assert "the same 'patient'" in " ".join(data.warnings)


def test_bars_are_in_the_files_order(agent):
    agent.write("t.csv", "month,sales\nJan,1\nFeb,2\nMar,3\nApr,4\n")
    result = agent.result("make_plot", path="t.csv", x="month", y="sales", kind="bar")
    pixels = np.array(Image.open(io.BytesIO(agent.artifact(result["artifact"]))).convert("RGB"))
    heights = [height for height in (pixels == BAR_COLOUR).all(axis=2).sum(axis=0) if height]
    assert len(set(heights)) == 4
    assert heights == sorted(heights)
