"""Each mode of comparison and each IFEval instruction accepts the right replies, and only those."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.evals.scoring.answers import MODES, final_answer
from gateway.evals.scoring.instructions import INSTRUCTIONS, follows
from gateway.evals.statistics import differ_significantly, wilson_interval
from tests.support.needs import shared


@pytest.mark.parametrize(
    ("mode", "gold", "right", "wrong"),
    [
        (
            "exact",
            "Paris",
            [" Paris\n", "Rome?\n**Final Answer:** Paris"],
            ["paris", "Paris.", "Paris FINAL ANSWER: Rome"],
        ),
        ("contains", "New York", ["in new  york city"], ["York", "New York FINAL ANSWER: Rome"]),
        ("relaxed", "The Hague", ["hague!", "It is in the Hague, I think."], ["Haguenau", ""]),
        (
            "relaxed",
            "1000",
            ["1,000", "$1000.00", "about 1\u202f000 m", "1.000,0"],
            ["10000", "1000.5", "-1000", "1,000,000"],
        ),
        ("relaxed", "0.5", [".5", "0,5", "It is 0.50."], ["5", "05", "10.5"]),
        ("relaxed", "-3", ["\u22123", "x = -3"], ["3", "5-3"]),
        ("relaxed", "U.S.A.", ["the USA"], ["usage"]),
        ("relaxed", "A", ["a", "(A)", "The answer is A."], ["It is a dog", "A dog", "B"]),
        ("relaxed", "C++", ["c++"], ["C", "C#"]),
        ("relaxed", "東京", ["首都は東京です"], ["京都"]),
        ("gaia", "1200", ["$1,200", "1200.0"], ["1200 dollars", "12"]),
        ("gaia", "a, 2; c", ["A,2.0,C"], ["a, c, 2", "a, 2"]),
        ("gaia", "Sea gull", ["seagull."], ["the seagull"]),
        ("number", "18", ["9 * 2 = $18."], ["18 less 2 is 16", "none"]),
    ],
)
def test_modes(mode, gold, right, wrong):
    assert [reply for reply in right + wrong if MODES[mode](final_answer(reply), gold)] == right


@given(st.text())
def test_every_mode_compares_only_the_final_answer(reasoning):
    answer = final_answer(f"{reasoning} 41\nFINAL ANSWER: 42")
    for compare in MODES.values():
        assert (compare(answer, "42"), compare(answer, "41")) == (True, False)


@given(st.text().filter(lambda text: "zyzzyva" not in text.lower()))
def test_no_mode_accepts_a_reply_that_lacks_the_answer(reply):
    assert [mode for mode, compare in MODES.items() if compare(final_answer(reply), "zyzzyva") is not False] == []


@given(st.text(min_size=1).filter(str.strip))
def test_any_text_equals_itself_and_not_an_empty_reply(gold):
    assert [mode for mode in ("exact", "relaxed", "number") if MODES[mode]("", gold)] == []
    assert [mode for mode in ("exact", "contains", "relaxed") if not MODES[mode](gold.strip(), gold)] == []


@given(st.integers(-(10**12), 10**12))
def test_a_number_matches_however_it_is_grouped_and_no_other_does(number):
    assert MODES["relaxed"](f"It is {number:,}.00 in all", str(number))
    assert not MODES["relaxed"](f"It is {number + 1:,} in all", str(number))


EXAMPLES = {
    "change_case:capital_word_frequency": (
        {"capital_relation": "at least", "capital_frequency": 2},
        "GO on NOW",
        "GO on",
    ),
    "change_case:english_capital": ({}, "THE WEATHER IS NICE THIS MORNING", "THE WEATHER is nice"),
    "change_case:english_lowercase": ({}, "the weather is nice this morning", "das wetter ist heute morgen schön"),
    "combination:repeat_prompt": ({"prompt_to_repeat": "Say hi."}, "say hi. Hi!", "Hi! Say hi."),
    "combination:two_responses": ({}, "One\n******\nTwo", "One\n******\nOne"),
    "detectable_content:number_placeholders": ({"num_placeholders": 2}, "[name] of [town]", "[name]"),
    "detectable_content:postscript": ({"postscript_marker": "P.S."}, "Hi\np. s. Bye", "Hi, PS"),
    "detectable_format:constrained_response": ({}, "My answer is no.", "No."),
    "detectable_format:json_format": ({}, '```json\n{"a": 1}\n```', 'Here: {"a": 1}'),
    "detectable_format:multiple_sections": (
        {"section_spliter": "Part", "num_sections": 2},
        "Part 1 a Part 2 b",
        "Part 1",
    ),
    "detectable_format:number_bullet_lists": ({"num_bullets": 2}, "**Hi**\n* a\n- b", "* a\n* b\n* c"),
    "detectable_format:number_highlighted_sections": ({"num_highlights": 2}, "*a* and **b**", "*a* and **"),
    "detectable_format:title": ({}, "<<Rain>>", "<< >>"),
    "keywords:existence": ({"keywords": ["cat", "dog"]}, "Cats and dogs", "Cats"),
    "keywords:forbidden_words": ({"forbidden_words": ["cat"]}, "A catalogue", "A Cat."),
    "keywords:frequency": ({"keyword": "ho", "relation": "less than", "frequency": 2}, "Ho", "Ho ho"),
    "keywords:letter_frequency": ({"letter": "#", "let_relation": "at least", "let_frequency": 2}, "#a #b", "#a"),
    "language:response_language": ({"language": "de"}, "Das Wetter ist heute schön.", "The weather is nice today."),
    "length_constraints:nth_paragraph_first_word": (
        {"num_paragraphs": 2, "nth_paragraph": 2, "first_word": "so"},
        "A\n\nSo, b",
        "So\n\nb",
    ),
    "length_constraints:number_paragraphs": ({"num_paragraphs": 2}, "a\n***\nb", "a\n***\n***\nb"),
    "length_constraints:number_sentences": (
        {"relation": "less than", "num_sentences": 2},
        "Dr. Li paid 3.50.",
        "Hi. Bye.",
    ),
    "length_constraints:number_words": ({"relation": "at least", "num_words": 3}, "a b c", "a - b"),
    "punctuation:no_comma": ({}, "a b", "a, b"),
    "startend:end_checker": ({"end_phrase": "The end."}, "So. the end.", "The end. So."),
    "startend:quotation": ({}, '"Hi"', '"Hi" I said'),
}


@pytest.mark.parametrize("name", INSTRUCTIONS)
def test_instructions(name):
    arguments, *texts = EXAMPLES[name]
    assert [follows(text, {"id": name, **arguments}) for text in (*texts, " ")] == [True, False, False]


def test_every_instruction_of_ifeval_is_known():
    rows = map(json.loads, shared("data/ifeval/input_data.jsonl").read_text("utf-8").splitlines())
    assert {name for row in rows for name in row["instruction_id_list"]} == set(INSTRUCTIONS)


def test_statistics():
    assert wilson_interval(0.5, 100) == [0.4038, 0.5962]
    assert wilson_interval(0, 10) == [0, 0.2775]
    same = [(1, 1)] * 50
    assert [
        differ_significantly(same + [(1, 0)] * wins + [(0, 1)] * losses)
        for wins, losses in ((0, 0), (3, 0), (12, 8), (12, 2))
    ] == [False, False, False, True]
