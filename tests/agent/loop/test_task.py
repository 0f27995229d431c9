"""The rules that read a task find its files, its format, and the arguments that a question about a table calls for."""

import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from adapters.request import UserMessage
from agent.loop.checks.table_calls import find_unanswered_parts
from agent.loop.selector import select
from agent.loop.task.answer_format import find_answer_format
from agent.loop.task.conditions import find_conditions
from agent.loop.task.follow_ups import complete_follow_up
from agent.loop.task.inputs import Inputs
from agent.loop.task.outline import Column, Outline
from agent.loop.task.outputs import asks_for_picture, find_asked_files
from agent.loop.task.wording import Wording
from agent.tools.registry import load_tools
from agent.trace import Step
from bridges.work.statistics.sample import compute
from bridges.work.tables.outline import outline

TOOLS = list(load_tools()[0].values())
ORDERS = """order_id,Sales Region,year,Total Price,units,homeState
1,North,2023,10.5,1,IN
2,South,2024,20,2,OR
3,South,2024,35,4,OR
"""


@pytest.fixture(scope="module")
def offer(tmp_path_factory):
    (file := tmp_path_factory.mktemp("orders") / "a.csv").write_text(ORDERS)

    def offer(task):
        columns = msgspec.convert(outline({"file": str(file)}, task)["columns"], list[Column])
        return select(TOOLS, f"{task} Use a.csv", [], 3, (), Inputs(["a.csv"], table=Outline("a.csv", 3, columns)))

    return offer


def required_arguments(tool):
    schemas = {name: tool.parameters["properties"][name] for name in tool.parameters["required"] if name != "path"}
    return {name: schema.get("const", schema.get("enum")) for name, schema in schemas.items()}


@pytest.mark.parametrize(
    ("task", "name", "arguments"),
    [
        ("What is the average total price?", "describe_columns", {"columns": ["Total Price"], "statistics": ["mean"]}),
        (
            "Give the median units for each region, to two decimal places. Do not remove outliers.",
            "describe_columns",
            {"columns": ["units"], "statistics": ["median"], "group_by": ["Sales Region"], "decimals": 2},
        ),
        (
            "What is the sum of the units in 2024 outside the North?",
            "describe_columns",
            {"columns": ["units"], "statistics": ["sum"], "where": ["Sales Region != North", "year = 2024"]},
        ),
        ("How many orders have units of at least 2?", "count_rows", {"where": ["units >= 2"]}),
        (
            "Which region sold the most units?",
            "rank_rows",
            {"column": ["units"], "order": ["highest"], "group_by": ["Sales Region"], "aggregate": ["sum"]},
        ),
        (
            "Is there a Spearman correlation between price and units?",
            "correlate_columns",
            {"columns": ["units", "Total Price"], "method": ["spearman"]},
        ),
        (
            "List the top 2 regions by total price.",
            "rank_rows",
            {
                "column": ["Total Price"],
                "order": ["highest"],
                "count": 2,
                "group_by": ["Sales Region"],
                "aggregate": ["sum"],
            },
        ),
        ("What is the second lowest price?", "rank_rows", {"column": ["Total Price"], "order": ["lowest"], "count": 2}),
        ("How many orders are there by home state?", "count_rows", {"group_by": ["homeState"]}),
        ("What did the North pay?", "count_rows", {"where": ["Sales Region = North"]}),
        ("Create a new column with the price of each unit.", "analyze_tabular_with_python", {"code": None}),
    ],
)
def test_a_question_fixes_the_arguments_that_it_names(offer, task, name, arguments):
    tool = offer(task)[0]
    assert (tool.name, required_arguments(tool)) == (name, arguments)


SHOP = """order_id,day,shop,origin,destination,unit_price,quantity,total,gift
1,2024-03-01,S1,Rome,Oslo,2,1,2,Yes
2,2024-04-01,S2,Oslo,Rome,3,2,6,No
3,2024-04-02,Web,Bern,Oslo,3,3,9,No
"""


def outline_shop(folder, task):
    file = folder / "orders.csv"
    file.write_text(SHOP)
    return Outline("orders.csv", 3, msgspec.convert(outline({"file": str(file)}, task)["columns"], list[Column]))


@pytest.mark.parametrize(
    ("task", "name", "wanted"),
    [
        ("Mean quantity for shop S2", "where", {"const": ["shop = S2"]}),
        ("Mean quantity? Don't include Web orders.", "where", {"const": ["shop != Web"]}),
        ("Mean quantity of those that weren't from Bern", "where", {"const": ["origin != Bern"]}),
        ("How many went to Rome?", "where", {"maxItems": 1}),
        ("How many cost more than $5?", "where", {"maxItems": 1}),
        ("Mean quantity in March 2024", "where", {"const": ["day = 2024-03"]}),
        ("What is the total revenue?", "statistics", {"const": ["sum"]}),
        ("What is the total quantity?", "columns", {"const": ["quantity"]}),
        ("How many different shops are there?", "statistics", {"const": ["distinct"]}),
        ("Give the min and max quantity", "statistics", {"const": ["minimum", "maximum"]}),
        ("Which shop sold the most units?", "column", {"enum": ["unit_price", "quantity", "total"]}),
        ("Which shop has the fewest orders?", "aggregate", {"enum": ["count"]}),
        ("How many are from Bern or have a quantity under 2?", "code", {}),
        ("Mean quantity in Q2 2024", "where", {"const": ["day = 2024-Q2"]}),
        ("How many have a quantity of 2 or more?", "where", {"const": ["quantity >= 2"]}),
        ("Mean quantity, leaving out Web", "where", {"const": ["shop != Web"]}),
        ("Mean quantity for S1 and S2", "where", {"const": ["shop is one of S1 | S2"]}),
        ("I keep the books. How much did Web take altogether?", "statistics", {"const": ["sum"]}),
        ("Which shop has the fewest orders?", "column", {"enum": ["shop"]}),
        ("Mean quantity of gift orders", "where", {"const": ["gift = Yes"]}),
        ("How many were not a gift?", "where", {"const": ["gift != Yes"]}),
        ("How many have no destination?", "where", {"const": ["destination is missing"]}),
        ("How many have no gift?", "where", {"const": ["gift != Yes"]}),
        ("Mean total where gift is false", "where", {"const": ["gift != Yes"]}),
        ("How much was the average total?", "statistics", {"const": ["mean"]}),
        ("What is the sum of total divided by quantity?", "code", {}),
        ("What is the correlation between total - quantity?", "columns", {"const": ["total", "quantity"]}),
        ("Which order has the highest total?", "show", {"const": ["order_id", "total"]}),
        ("Mean quantity in April", "where", {"const": ["day = 2024-04"]}),
        ("Sum the quantity for each month", "group_by", {"enum": ["month of day"]}),
        ("Which quarter has the highest mean total?", "group_by", {"enum": ["quarter of day"]}),
        ("Mean of (unit price times quantity)", "columns", {"const": ["unit_price * quantity"]}),
        ("Add a new column 'gap', total minus quantity. Its mean?", "columns", {"const": ["total - quantity"]}),
        ("Cost is total / quantity. How many have a cost over 2?", "where", {"const": ["total / quantity > 2"]}),
        ("What is the sum of total and quantity?", "columns", {"const": ["total", "quantity"]}),
        ("Mean of unit price times quantity times total", "code", {}),
        ("Mean cost? Cost is unit price times quantity, less the total.", "code", {}),
        ("Give the population variance of quantity", "ddof", {"const": 0}),
        ("Plot quantity over time", "x", {"enum": ["day"]}),
        ("Make a bar chart of total by shop and save it as sales.png", "file_name", {"enum": ["sales.png"]}),
    ],
)
def test_an_everyday_question_gets_an_argument_that_can_answer_it(tmp_path, task, name, wanted):
    table = outline_shop(tmp_path, task)
    inputs = Inputs(["orders.csv"], find_asked_files(task, []), asks_for_picture(task), table)
    tool = next(tool for tool in select(TOOLS, task, [], 3, (), inputs) if name in tool.parameters["required"])
    assert wanted.items() <= tool.parameters["properties"][name].items()


def test_the_most_of_one_row_is_no_sum(tmp_path):
    task = "What is the most quantity in one order?"
    tool = select(TOOLS, task, [], 3, (), Inputs(["orders.csv"], table=outline_shop(tmp_path, task)))[0]
    assert required_arguments(tool) == {"column": ["quantity"], "order": ["highest"]}


@pytest.mark.parametrize(
    ("task", "tool", "arguments", "doubt"),
    [
        ("Which shop has the highest mean total?", "rank_rows", {}, None),
        ("Which shop has the highest mean unit price?", "rank_rows", {"column": "unit_price"}, "has a tie"),
        ("Which shop has the highest and the lowest total?", "rank_rows", {}, "more rankings"),
        ("Which shop has a mean total of note?", "describe_columns", {}, "chose among the groups"),
        ("Which shop has the lowest mean total?", "rank_rows", {"order": "lowest"}, "does not name"),
        ("Rank the shops by mean total. Which is second?", "rank_rows", {}, "the place"),
        ("Which shop has the highest mean takings?", "rank_rows", {}, "chose the column 'total'"),
        ("Which shop has the highest mean total per parcel?", "rank_rows", {}, "a ratio"),
        (
            "Which shop has the highest mean total once refunds are deducted?",
            "rank_rows",
            {},
            "once, refunds, deducted",
        ),
        ("Which shop has the highest mean total in April or May?", "rank_rows", {}, "for the period"),
    ],
)
def test_a_choice_that_the_model_made_itself_is_doubted(tmp_path, task, tool, arguments, doubt):
    table = outline_shop(tmp_path, task)
    ranking = {"column": "total", "order": "highest", "show": [], "count": 1, "group_by": "shop", "aggregate": "mean"}
    result = compute("ranking:rank_rows", {"file": str(tmp_path / "orders.csv")}, [], None, **ranking | arguments)
    step = Step(mode="TOOL", tool=tool, arguments=ranking | arguments, observation=json.dumps(result))
    doubts = find_unanswered_parts(Wording(task, Inputs(["orders.csv"], table=table)), table, [step], "Web, S2")
    assert [doubt in text for text in doubts] == ([True] if doubt else [])


@pytest.mark.parametrize(
    ("task", "is_doubted"), [("How many games are there?", False), ("How many games were draws?", True)]
)
def test_a_count_of_all_rows_answers_only_a_question_about_all(task, is_doubted):
    table = Outline("a.csv", 3, [])
    step = Step(mode="TOOL", tool="count_rows", arguments={"path": "a.csv"}, observation='{"count": 3}')
    assert bool(find_unanswered_parts(Wording(task, Inputs(["a.csv"], table=table)), table, [step], "3")) == is_doubted


def test_a_follow_up_is_read_with_the_question_that_it_varies():
    earlier = [UserMessage(content="Mean price in a.csv?"), UserMessage(content="And for Spain?")]
    assert complete_follow_up("What about Peru?", earlier) == "Mean price in a.csv, What about Peru?"
    for task in ["Delete it.", "What about b.csv?"]:
        assert complete_follow_up(task, earlier) == task


def test_a_column_of_yes_or_no_that_groups_the_rows_chooses_none(tmp_path):
    for task in ["Mean total by gift", "Mean total of gift versus other orders"]:
        table = outline_shop(tmp_path, task)
        tool = select(TOOLS, task, [], 3, (), Inputs(["orders.csv"], table=table))[0]
        assert required_arguments(tool) == {"columns": ["total"], "statistics": ["mean"], "group_by": ["gift"]}


@pytest.mark.parametrize(
    "task",
    [
        "How many have no quantity?",
        "Mean total for each gift type",
        "Mean total, including gift orders",
        "Mean total of all shops except S2 and S1",
        "How many were in Q1 and Q2 2024?",
        "How many were in April or May?",
        "How many were not in April?",
    ],
)
def test_words_that_choose_no_single_kind_of_row_set_no_condition(tmp_path, task):
    assert find_conditions(Wording(task, Inputs(["orders.csv"], table=outline_shop(tmp_path, task)))) == []


@pytest.mark.parametrize(
    ("task", "name", "wanted"),
    [
        ("Mean Sales (2024)", "columns", "Sales (2024)"),
        ("How many are in the North East?", "where", "area = North East"),
        ("How many have an age over 2 and under 5?", "where", "age < 5"),
        ("Mean fare of people over 30", "where", "age > 30"),
    ],
)
def test_similar_words_do_not_rule_out_the_right_argument(tmp_path, task, name, wanted):
    file = tmp_path / "a.csv"
    file.write_text("area,Sales (2023),Sales (2024),Ticket Fare,age\nNorth,5,2,3,4\nNorth East,6,3,4,5\nEast,2,4,5,6\n")
    table = Outline("a.csv", 3, msgspec.convert(outline({"file": str(file)}, task)["columns"], list[Column]))
    tool = select(TOOLS, task, [], 3, (), Inputs(["a.csv"], table=table))[0]
    schema = tool.parameters["properties"][name]
    assert wanted in (schema.get("const") or schema["items"]["enum"])


def test_decimal_places_do_not_bring_up_the_decimal_mark(offer):
    assert all("decimal" not in tool.parameters["properties"] for tool in offer("Find the mean to two decimal places."))


WORDS = (
    "mean highest which each per region units year 2024 North outliers differ normal correlation top 3 many over ( . "
    "times is"
)


@settings(max_examples=40)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=10))
def test_every_narrowed_schema_can_be_met(offer, words):
    for tool in offer(" ".join(words)):
        Draft202012Validator.check_schema(tool.parameters)
        assert set(tool.parameters.get("required", [])) <= set(tool.parameters["properties"])
        assert all(schema.get("enum", True) for schema in tool.parameters["properties"].values())


@pytest.mark.parametrize(
    ("task", "files"),
    [
        ("Summarize a.txt and save it as notes/b.md.", ["notes/b.md"]),
        ("Write a script that uses scipy.stats, e.g. for a mean.", []),
        ("Write a summary of missing.txt", []),
        ("Answer here, and do not write out.txt.", []),
        ("Write a script that reads in.csv and saves it as out.csv", []),
        ("Create an app with Next.js and Node.js", []),
        ("How do I create a requirements.txt?", []),
        ("Can you create a file called todo.txt?", ["todo.txt"]),
        ("Create tmp.txt and then delete it.", []),
    ],
)
def test_the_files_that_a_task_asks_for_are_found(task, files):
    assert find_asked_files(task, ["a.txt"]) == files


def test_a_plot_is_asked_for_only_by_a_verb():
    tasks = ["Make a scatter plot of x.", "Read it and plot it.", "Summarize the plot of Hamlet.", "Do not plot it."]
    assert list(map(asks_for_picture, tasks)) == [True, True, False, False]
    others = [
        "Explain how to make a chart.",
        "Write a function to create a histogram.",
        "Give the cast and plot of Up.",
    ]
    assert not any(map(asks_for_picture, others))


@pytest.mark.parametrize(
    ("task", "reply", "answer"),
    [
        ("Reply with total: <amount>, to 1 decimal.", '{"total": 2.449}', "total: 2.4"),
        ('Answer as @who["name"]', '{"who": "Ann"}', '@who["Ann"]'),
        ("Use the format low={x} high={y}", '{"low": 1, "high": "two"}', "low=1\nhigh=two"),
        (
            'Give @r[a] @p[b], where "a" has two decimals and "b" has four decimals.',
            '{"r": -0.001, "p": 0.12345678}',
            "@r[0.00]\n@p[0.1235]",
        ),
    ],
)
def test_a_format_is_filled_in_and_rounded(task, reply, answer):
    answer_format = find_answer_format(task)
    assert answer_format.fill(answer_format.read_values(reply)) == answer


@pytest.mark.parametrize(
    "task",
    [
        "Answer as ok: <yes|no>",
        "Format: ok[word] with word either yes or no.",
        'Format: ok[word], where "word" is "yes" or "no".',
    ],
)
def test_a_format_can_give_choices(task):
    assert find_answer_format(task).schema["properties"] == {"ok": {"enum": ["yes", "no"]}}


@pytest.mark.parametrize("task", ["Reply with ok[true] or ok[false]", 'Format: ok[flag], where "flag" is a boolean.'])
def test_a_format_can_ask_for_a_boolean(task):
    assert find_answer_format(task).schema["properties"] == {"ok": {"enum": ["true", "false"]}}


@pytest.mark.parametrize(
    ("explanation", "is_number"),
    [
        ('"x" and "y" are decimal numbers', True),
        ('"x" is a non-negative integer', True),
        ('"x" is a list of numbers', False),
        ('"x" is a city, and "y" is a number', False),
        ('"x" is a number or "none"', False),
    ],
)
def test_a_format_can_ask_for_a_number(explanation, is_number):
    schema = find_answer_format(f"Format: a[x] b[y], where {explanation}.").schema
    assert (schema["properties"]["a"] == {"type": "number"}) == is_number


@pytest.mark.parametrize("task", ["Print df[price] and List<int>.", "Format the dates in df['day']."])
def test_code_in_a_task_is_no_format(task):
    assert find_answer_format(task) is None
