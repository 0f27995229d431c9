import csv
import datetime
import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridges.work import WorkError
from bridges.work.tables.loader import load_table
from bridges.work.tables.numbers import read_numbers
from bridges.work.tables.views import cell_to_json
from tests.support.needs import require_module

openpyxl = require_module("openpyxl")
require_module("pyarrow")

CLEAN = "name,price,day\nZoë,1500.5,2024-03-25\nBo,,2024-04-01\nAl,-2,\n"
ROWS = [["Zoë", 1500.5, "2024-03-25"], ["Bo", None, "2024-04-01"], ["Al", -2, None]]


@pytest.fixture
def read(tmp_path):
    def read(data, **options):
        (file := tmp_path / "t.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
        return load_table(str(file), **options)

    return read


def cells(table):
    return [list(map(cell_to_json, row)) for row in table.frame.itertuples(index=False)]


@pytest.mark.parametrize(
    "saved",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", ",\n", "\n\n", "\n,,\n")),
        *(CLEAN.replace(",", delimiter) for delimiter in ("\t", ";", "|", ", ")),
        "sep=;\nname;price;day\nZoë;1.500,5;25.03.2024\nBo;N/A;01.04.2024\nAl;\u22122;\n",
        'Prices,,\nAs of:,March,\n\nname,price,day\nZoë,"$1,500.50",3/25/24\nBo,-,4/1/24\nAl,($2.00),\n',
        'name,price,day\nZoë,1\u202f500.5,"March 25, 2024"\nBo,,1-Apr-24\nAl,-2\nTotal,1498.5,\n\nSource: the till\n',
        "# made by a program, version 2\n" + CLEAN.replace("Al,", "name,price,day\nAl,"),
        CLEAN.replace("day\n", "day\n,(EUR),-\n"),
        f"```csv\n{CLEAN}```\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, saved):
    table = read(saved)
    assert (list(table.frame), cells(table), table.ambiguities) == (["name", "price", "day"], ROWS, [])


def test_a_workbook_is_read_past_its_cover_and_title(read):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Sales")
    days = datetime.date(2024, 3, 25), "2024-04-01", None
    for row in [
        ["Sales"],
        [],
        ["name", "price", "day"],
        *([*row[:2], day] for row, day in zip(ROWS, days, strict=True)),
    ]:
        sheet.append([None, *row])
    book.save(saved)
    table = read(saved.getvalue())
    assert (cells(table), table.sheets) == (ROWS, ("Sheet", "Sales"))
    assert "'Sales' is read" in table.assumptions[0]
    with pytest.raises(WorkError, match="no sheet 'Costs'"):
        read(saved.getvalue(), sheet="Costs")


@pytest.mark.parametrize(
    ("text", "option", "value"),
    [
        ("a,b\nx,01/02/2024\ny,03/04/2024", {"day_first": True}, "2024-02-01"),
        ("a;b\nx;1.234\ny;5.678", {"decimal": ","}, 1234),
        ("a\tb\nx\t1,234\ny\t5", {"decimal": ","}, 1.234),
    ],
)
def test_a_true_ambiguity_is_named_and_an_option_settles_it(read, text, option, value):
    table = read(text)
    assert f"`{next(iter(option))}`" in table.ambiguities[0]
    assert cells(table)[0][1] in table.ambiguities[0]
    assert cells(read(text, **option))[0][1] == value


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("zip,n\n02134,1\n10001,2", [["02134", 1], ["10001", 2]]),
        ("country,n\nNA,1\nDE,2", [["NA", 1], ["DE", 2]]),
        ("film,year\nHeat,1995\nTotal Recall,1990", [["Heat", 1995], ["Total Recall", 1990]]),
        ("id,n\n9007199254740993,1\n2,2", [[9007199254740993, 1], [2, 2]]),
        ("price\n1,5\n2,25", [[1.5], [2.25]]),
        ("a,1\nb,2", [["a", 1], ["b", 2]]),
        ("name,2023,2024\na,1,2", [["a", 1, 2]]),
        ("a;b\n1.234;2,5\n5.678;3", [[1234, 2.5], [5678, 3]]),
        ('a,b\n"two\r\nlines",TRUE\nx,false', [["two\nlines", True], ["x", False]]),
        ("a,b\nx,$5\ny,€6", [["x", "$5"], ["y", "€6"]]),
        ("a,b\n", []),
    ],
)
def test_values_that_only_look_like_something_else(read, text, expected):
    assert cells(read(text)) == expected


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("a,b\n1,2\n3,4,5\n6,7", "Line 3 has 3 cells"),
        ('a,b\n1,2\n3,"x\n4,5', "never closes"),
        ("", "no rows"),
        (b"\x89PNG\0\0\1\2", "not a table"),
        (b"PK\x03\x04broken", "damaged"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(read, data, cause):
    with pytest.raises(WorkError, match=cause):
        read(data)


def test_a_large_file_keeps_the_rules_past_its_first_rows(read):
    body = "".join(f"{n},{n}.5,x\n" for n in range(30_000))
    table = read(f'id,size,name\n{body}\n30000,"1,000.5",Zoë\nTotal,"450,001,000.5",\n'.encode("cp1252"))
    assert (len(table.frame), cells(table)[-1]) == (30_001, [30_000, 1000.5, "Zoë"])
    with pytest.raises(WorkError, match="line 30002"):
        read(f"id,size,name\n{body}1,2,3,4\n")


@pytest.mark.filterwarnings("ignore:Columns")
@pytest.mark.parametrize(("ending", "rows"), [("\r\n", 400_000), ("\r", 20_000)])
def test_a_large_file_is_read_as_a_small_one(read, ending, rows):
    start, end = (
        ["Sales of 2024", "", "id,code,name", "1,007,Al"],
        ['3,010,"Bo', 'Li"', "id,code,name", ",,", "4,020, NA "],
    )
    small = read(ending.join([*start, "2,008,00012", *end]))
    large = read(ending.join([*start, *["2,008,00012"] * rows, *end]))
    assert large.notes == small.notes
    assert large.frame.drop_duplicates(ignore_index=True).equals(small.frame)
    large = read(ending.join([*start, *["2,008,00012"] * rows, *end]).replace("id,code,name" + ending + ",,", ",,"))
    assert large.frame.drop_duplicates(ignore_index=True).equals(small.frame)


@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'."]))
def test_an_amount_survives_every_spelling(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert read_numbers([text])[0] == {marks[1]: [cents / 100]}


@settings(max_examples=60)
@given(st.lists(st.text('ab ,;"\t\n|é', max_size=8), min_size=2, max_size=6), st.sampled_from(",;\t"))
def test_any_text_survives_as_a_cell(tmp_path_factory, texts, delimiter):
    rows = [[f"x{text}x", number] for number, text in enumerate(texts)]
    with (file := tmp_path_factory.getbasetemp() / "any.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, delimiter=delimiter).writerows([["text", "n"], *rows])
    assert load_table(str(file)).frame.equals(pd.DataFrame(rows, columns=["text", "n"]))
