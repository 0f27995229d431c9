"""The loader changes a value only on evidence, says so, and can be told not to."""

import datetime
import decimal
import io
import json
import zipfile

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridges.work import WorkError
from bridges.work.documents import convert
from bridges.work.tables.loader import load_table
from bridges.work.tables.views import cell_to_json
from tests.support.documents import openpyxl, workbook
from tests.support.needs import require_module

pyarrow = require_module("pyarrow")


@pytest.fixture
def read(tmp_path):
    """Load bytes, or a text in which a slash between spaces separates lines."""

    def read(data, name="t.csv", **options):
        file = tmp_path / name
        file.write_bytes(data if isinstance(data, bytes) else data.replace(" / ", "\n").encode())
        return load_table(str(file), **options)

    return read


def cells(table):
    return [list(map(cell_to_json, row)) for row in table.frame.itertuples(index=False)]


@pytest.mark.parametrize(
    ("text", "total"),
    [
        ("k,n / a,1 / b,2 / Total,3", 3),
        ("k,n / a,30 / b,40 / North total,70 / c,5 / South total,5 / Grand Total,75", 75),
        ("k,n / a,30 / b,40 / Subtotal,70 / c,5 / d,6 / Subtotal,11 / Total,81 / e,7 / f,8 / Total,15", 96),
        ("k,n / Total,70 / a,30 / b,40", 70),
        ("k,n / a,30 / b,40 / ,70", 70),
        ("k,n / a,10 / b,20 / c,40 / Mean,23.33 / Min,10 / Max,40 / Count,3", 70),
        ("k,n / a,30 / b,40 / Max,40", 110),
        ("k;n / a;1.000,50 € / b;2,25 € / Summe;1.002,75 €", 1002.75),
        ("k,n / a,33.3 / b,33.3 / c,33.3 / TOTAL:,100", 99.9),
        ("k,rate,n / a,0.5,30 / b,0.7,40 / Total,0.6,70", 70),
        ("year,k,n / 2023,a,3 / 2023,Total,3 / 2024,a,5 / 2024,b,6 / 2024,Total,11", 14),
        ("k,n / Shell,380 / Total,200 / BP,240 / Total,820", 820),
        ("k,rank,n / Shell,1,380 / BP,2,240 / Total,3,200", 820),
        ("k,n / a,30 / Average Joe,45 / Total Recall,12", 87),
        ("k,n / a,30 / b,40 / Total,", 70),
        ("k,x,n / N,a,30 / N,b,40 / ,,70 / S,c,10 / S,d,15 / ,,25", 95),
        ("k,x,n / N,a,10 / S,b,20 / ,c,30 / W,d,1", 61),
        ("k,n / a,30 / b,40 / 東京合計,70 / c,5 / d,6 / 大阪合計,11 / 総合計,81", 81),
        ("k,n / a,30 / b,70 / Gesamtergebnis,100 / Std dev,28.28", 100),
        ("k,n / North,30 / a,10 / b,20 / South,12 / c,12 / Grand Total,42", 42),
        ("k,n / Shell,380 / BP,240 / Eni,20 / Total,320", 960),
        ("Company:,Acme / Period:,2024 /  / k,n / a,1 / b,2", 3),
        ("k,n / a,1 / b,#REF! / c,#NUM! / d,2", 3),
        ("k,n / a,2003 / b,2005 / Mean Girls,2004 / c,2000", 8012),
    ],
)
def test_a_total_is_a_row_that_adds_up(read, text, total):
    assert read(text).frame["n"].sum() == pytest.approx(total)


@settings(max_examples=25, deadline=None)
@given(st.lists(st.lists(st.integers(1, 10**6), min_size=1, max_size=4), min_size=1, max_size=4))
def test_subtotals_never_change_a_sum(tmp_path_factory, groups):
    lines = ["item,amount"]
    for group in groups:
        lines += [*(f"x,{amount}" for amount in group), f"Subtotal,{sum(group)}"]
    file = tmp_path_factory.getbasetemp() / "subtotals.csv"
    file.write_text("\n".join([*lines, f"Total,{sum(map(sum, groups))}"]))
    assert load_table(str(file)).frame["amount"].tolist() == [amount for group in groups for amount in group]


@pytest.mark.parametrize(
    ("name", "texts", "options", "expected"),
    [
        ("v", ["10.15.7", "11.2.10"], {}, ["10.15.7", "11.2.10"]),
        ("v", ["2024.1.10", "2023.12.1"], {}, ["2024.1.10", "2023.12.1"]),
        ("version", ["3.9", "3.10"], {}, ["3.9", "3.10"]),
        ("python", ["3.9", "3.10", "3.11"], {}, ["3.9", "3.10", "3.11"]),
        ("phone", ["+4930123456", "+4412345678"], {}, ["+4930123456", "+4412345678"]),
        ("section", ["3.1", "3.10"], {}, ["3.1", "3.10"]),
        ("section", ["3.1", "3.10"], {"decimal": "."}, [3.1, 3.1]),
        ("price", ["3.1", "3.10", "4.99"], {}, [3.1, 3.1, 4.99]),
        ("when", ["25.03.24", "01.04.24"], {}, ["2024-03-25", "2024-04-01"]),
        ("Datum", ["25.3.24", "1.4.24"], {}, ["2024-03-25", "2024-04-01"]),
        ("when", ["1.2.10"], {"day_first": True}, ["2010-02-01"]),
        ("date", ["45376", "45383"], {}, [45376, 45383]),
        ("region", ["NA", "EMEA"], {}, ["NA", "EMEA"]),
        ("dob", ["03/15/55", "NA"], {"as_written": True}, ["03/15/55", "NA"]),
        ("price", ["$5", "$6"], {"as_written": True}, ["$5", "$6"]),
    ],
)
def test_a_column_changes_its_type_only_on_evidence(read, name, texts, options, expected):
    table = read("\n".join([f"k,{name}", *(f"a,{text}" for text in texts)]), **options)
    assert [row[1] for row in cells(table)] == expected


@pytest.mark.parametrize(
    ("text", "second"),
    [
        ("k,n / a,1 / b,2 /  / city,size / Oslo,7", [["Oslo", 7]]),
        ("k,n / a,1 / b,2 / , / Costs, / k,n / c,7", [["c", 7]]),
        ("k,n / a,1 / b,2 /  / Costs /  / x,y,z / c,7,8 / d,7,8 / e,7,8", [["c", 7, 8], ["d", 7, 8], ["e", 7, 8]]),
        ("Report of sales /  / k,n / a,1 / b,2 /  / k,2024 / c,7", [["c", 7]]),
    ],
)
def test_tables_under_one_another_are_read_one_at_a_time(read, text, second):
    assert cells(read(text)) == [["a", 1], ["b", 2]]
    assert cells(read(text, table_number=2)) == second
    with pytest.raises(WorkError, match="has 2 table"):
        read(text, table_number=3)


@pytest.mark.parametrize(
    "text",
    [
        "k,n / a,1 / b,2 /  / c,3 / d,4",
        "k,n / a,1 / b,2 /  / k,n / c,3 / d,4",
        "k,n / a,1 / b,2 /  / c,NA / d,4",
        "k,n / a,1990 / b,1991 /  / c,1992 / d,1993",
        "k,n,note / a,1, / b,2, /  / c,,late / d,4,",
        "k,n / a,30 / b,40 /  / c,2000 / d,4",
        "k,n / a,x / b,y /  / c,z / d,w",
    ],
)
def test_an_empty_row_alone_ends_no_table(read, text):
    assert read(text).frame["k"].tolist() == ["a", "b", "c", "d"]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("k,n / a,x / b,y /  / Products / sku,colour / p,red", "go on after an empty row, with 'Products'"),
        ("k,n / a,x / b,y /  / k,role / a,cook", "Table 1 of 2"),
        ("k,n,,city,size / a,1,,Oslo,7 / ,,,Bern,9", "from 'city' on may be another table"),
        ("k,n / a,30 / b,40 / Total (2 items),75", "'Total (2 items)' do not add up"),
        ("k,dob / a,03/15/55 / b,03/16/1940 / c,03/17/2060", "'03/15/55' is read as in 2055"),
    ],
)
def test_a_doubt_is_stated(read, text, note):
    assert note in " ".join(read(text).assumptions)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("k,2023,2023,2024,2024 / ,Q1,Q2,Q1,Q2 / a,1,2,3,4", "k,2023 Q1,2023 Q2,2024 Q1,2024 Q2"),
        ("year,2023,,2024, / k,Q1,Q2,Q1,Q2 / a,1,2,3,4", "year k,2023 Q1,2023 Q2,2024 Q1,2024 Q2"),
        ("k,2023,,2024, / ,Q2,Q3,Q1,Q2 / a,1,2,3,4", "k,2023 Q2,2023 Q3,2024 Q1,2024 Q2"),
        ("k,x,x,y,y / a,1,2,3,1", "k,x,x (2),y,y (2)"),
        ("k,2024-01-01,2024-02-01 / a,1,2", "k,2024-01-01,2024-02-01"),
    ],
)
def test_a_header_is_told_from_the_first_row_of_data(read, text, names):
    table = read(text)
    assert (",".join(table.frame), len(table.frame)) == (names, 1)


def test_a_header_of_several_rows_is_joined(read):
    names = ["region", "2023 Q1", "2023 Q2", "2024 Q1", "2024 Q2"]
    assert list(read(",2023,,2024, / region,Q1,Q2,Q1,Q2 / N,1,2,3,4").frame) == names
    rows = [
        ["Report"],
        ["region", "Sales"],
        [None, 2023, None, 2024],
        [None, "Q1", "Q2", "Q1", "Q2"],
        ["N", 1, 2, 3, 4],
    ]
    table = read(workbook(*rows, merged=["A1:E1", "A2:A4", "B2:E2", "B3:C3", "D3:E3"]))
    assert list(table.frame) == ["region", *(f"Sales {name}" for name in names[1:])]
    assert cells(table) == [["N", 1, 2, 3, 4]]
    table = read(workbook(["Sales", None, "region"], ["Q1", "Q2"], [1, 2, "N"], merged=["A1:B1", "C1:C2"]))
    assert list(table.frame) == ["Sales Q1", "Sales Q2", "region"]


def test_a_merged_amount_counts_once(read):
    book = workbook(["order", "postage", "item"], [7, 5, "a"], [None, None, "b"], merged=["A2:A3", "B2:B3"])
    assert cells(read(book)) == [[7, 5, "a"], [7, None, "b"]]
    assert cells(read(book, as_written=True))[1] == [None, None, "b"]


@pytest.mark.parametrize(("postage", "total"), [(2000, 2003), ("$5.50", 8.5)])
def test_a_merged_block_is_a_label_and_an_amount_is_none(read, postage, total):
    rows = [["order", None, "postage", "item"], ["A", None, postage, "x"], [None, None, None, "y"], ["B", None, 3, "z"]]
    frame = read(workbook(*rows, merged=["A2:B3", "C2:C3"])).frame
    assert (frame["order"].tolist(), frame["postage"].sum()) == (["A", "A", "B"], total)


def test_a_workbook_is_read_as_it_is_shown_and_the_rest_is_stated(read):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Data")
    for row in (["zip", "n"], [2134, 1], [10001, "#REF!"]):
        book["Sheet"].append(["lookup", "x"])
        sheet.append(row)
    book.active = sheet
    book["Sheet"].sheet_state = "hidden"
    sheet["A2"].number_format = "00000"
    sheet.row_dimensions[2].hidden = True
    saved = io.BytesIO()
    book.save(saved)
    table = read(saved.getvalue())
    assert cells(table) == [["02134", 1], ["10001", None]]
    for note in ("leading zeros", "1 cell(s) hold an error", "1 row(s) are hidden"):
        assert note in " ".join(table.assumptions)
    assert cells(read(saved.getvalue(), as_written=True))[0] == [2134, 1]


def test_an_ods_file_keeps_its_merged_labels_as_a_table_and_as_text(read, tmp_path):
    def cell(text, attributes=""):
        return f'<table:table-cell office:value-type="string" office:string-value="{text}" {attributes}/>'

    north = cell("North", 'table:number-rows-spanned="2"')
    rows = [cell("region") + cell("n"), north + cell(10), "<table:covered-table-cell/>" + cell(20)]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    prefixes = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table")
    )
    content = f'<office:spreadsheet {prefixes}><table:table table:name="S">{body}</table:table></office:spreadsheet>'
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", content)
    assert cells(read(saved.getvalue(), "t.ods")) == [["North", 10], ["North", 20]]
    assert "| North | 20 |" in convert(str(tmp_path / "t.ods"))[0]


def test_a_page_that_is_named_xls_is_refused_as_a_table_and_read_as_text(read, tmp_path):
    with pytest.raises(WorkError, match="holds HTML"):
        read("<html><table><tr><td>k<td>n<tr><td>a<td>1</table>", "t.xls")
    assert "| a | 1 |" in convert(str(tmp_path / "t.xls"))[0]


@pytest.mark.parametrize(("codec", "text"), [("cp1250", "Gdańsk"), ("cp1250", "Dvořák"), ("cp1251", "Нет или да")])
def test_a_short_text_shows_its_code_page(read, codec, text):
    assert cells(read(f"k,n\n{text},1".encode(codec))) == [[text, 1]]


@pytest.mark.parametrize("orient", ["records", "split", "columns", "table"])
def test_json_is_read_in_each_usual_shape(read, orient):
    frame = pd.DataFrame({"zip": ["02134", "10001"], "n": [1.5, None]})
    options = {"index": False} if orient == "table" else {}
    table = read(frame.to_json(orient=orient, **options), "t.json")
    assert (list(table.frame), cells(table)) == (["zip", "n"], [["02134", 1.5], ["10001", None]])


def test_nested_json_is_flattened_and_broken_json_is_refused(read):
    table = read(json.dumps({"rows": [{"a": {"b": 1}, "tags": ["x"]}, {"ok": True}]}))
    assert (list(table.frame), cells(table)) == (["a.b", "tags", "ok"], [[1, '["x"]', None], [None, None, True]])
    assert cells(read('{"orders": [{"n": 1}], "links": [{"rel": "next"}]}', sheet="orders")) == [[1]]
    with pytest.raises(WorkError, match="line 3"):
        read('{"a": 1} / {"a": 2} / {"a": ', "t.jsonl")


def test_parquet_keeps_its_own_types(read):
    columns = {
        "code": ["12", "NA"],
        "price": [decimal.Decimal("1.50"), None],
        "day": [datetime.date(2024, 3, 1), None],
        "ok": [True, None],
        "id": [2**60 + 1, None],
    }
    saved = io.BytesIO()
    require_module("pyarrow.parquet").write_table(pyarrow.table(columns), saved)
    assert cells(read(saved.getvalue())) == [["12", 1.5, "2024-03-01", True, str(2**60 + 1)], ["NA", *[None] * 4]]
