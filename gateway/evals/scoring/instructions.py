"""The 25 kinds of instruction in IFEval, judged strictly. Sentences and words are split by rule."""

import json
import re
from collections.abc import Callable
from functools import cache
from typing import Any

_ABBREVIATION = re.compile(
    r"\b(?:Mr|Mrs|Ms|Dr|Prof|St|Jr|Sr|Inc|Ltd|vs|etc|[A-Za-z](?:\.[A-Za-z]){1,20})\.|^[^\S\n]*\d+\.", re.M
)
_SET_ANSWERS = ("My answer is yes.", "My answer is no.", "My answer is maybe.")


def _meets(count: int, relation: str, limit: int) -> bool:
    return count < limit if relation == "less than" else count >= limit


def _count(pattern: str, text: str, flags: int = 0) -> int:
    return len(re.findall(pattern, text, flags))


def count_sentences(text: str) -> int:
    pieces = re.split(r"(?<=[.!?])[\"'\u201d)*]*\s+", _ABBREVIATION.sub("x", text))
    return sum(any(map(str.isalnum, piece)) for piece in pieces)


@cache
def _identifier() -> Any:
    import py3langid

    return py3langid


def _is_in(text: str, language: str) -> bool:
    return not any(map(str.isalpha, text)) or bool(_identifier().classify(text.lower())[0] == language)


def _parts(text: str, divider: str) -> list[str] | None:
    """None if one between two dividers is empty."""
    parts = [part.strip() for part in re.split(divider, text)]
    return list(filter(None, parts)) if all(parts[1:-1]) else None


def _is_json(text: str) -> bool:
    try:
        json.loads(re.sub(r"\A```(?:json)?|```\Z", "", text.strip(), flags=re.IGNORECASE))
    except (ValueError, RecursionError):
        return False
    return True


def _starts_paragraph(text: str, num_paragraphs: int, nth_paragraph: int, first_word: str) -> bool:
    paragraphs = text.split("\n\n")
    if sum(bool(one.strip()) for one in paragraphs) != num_paragraphs or nth_paragraph > num_paragraphs:
        return False
    word = "".join(paragraphs[nth_paragraph - 1].split()[:1]).lstrip("'\"")
    return re.split(r"""[.,?!'"]""", word)[0].lower() == first_word.lower()


def _highlights(text: str) -> int:
    spans = re.findall(r"\*([^\n*]*)\*", text) + re.findall(r"\*\*([^\n*]*)\*\*", text)
    return sum(bool(span.strip()) for span in spans)


def _has_postscript(text: str, postscript_marker: str) -> bool:
    return bool(re.search(re.escape(postscript_marker).replace(r"\.", r"\.\s?").removesuffix(r"\s?"), text, re.I))


def _is_two_responses(text: str) -> bool:
    parts = _parts(text, r"\*{6}") or []
    return len(parts) == len(set(parts)) == 2


def _capital_words(text: str, capital_relation: str, capital_frequency: int) -> bool:
    return _meets(sum(map(str.isupper, re.findall(r"\w+(?:-\w+)*", text))), capital_relation, capital_frequency)


INSTRUCTIONS: dict[str, Callable[..., bool]] = {
    "change_case:capital_word_frequency": _capital_words,
    "change_case:english_capital": lambda text: text.isupper() and _is_in(text, "en"),
    "change_case:english_lowercase": lambda text: text.islower() and _is_in(text, "en"),
    "combination:repeat_prompt": lambda text, prompt_to_repeat: (
        text.strip().lower().startswith(prompt_to_repeat.strip().lower())
    ),
    "combination:two_responses": _is_two_responses,
    "detectable_content:number_placeholders": lambda text, num_placeholders: (
        _count(r"\[[^\[\]\n]*\]", text) >= num_placeholders
    ),
    "detectable_content:postscript": _has_postscript,
    "detectable_format:constrained_response": lambda text: any(answer in text for answer in _SET_ANSWERS),
    "detectable_format:json_format": _is_json,
    "detectable_format:multiple_sections": lambda text, section_spliter, num_sections: (
        _count(rf"{re.escape(section_spliter.strip())}\s?\d", text) >= num_sections
    ),
    "detectable_format:number_bullet_lists": lambda text, num_bullets: (
        _count(r"^[ \t]*(?:\*[^*]|-)", text, re.M) == num_bullets
    ),
    "detectable_format:number_highlighted_sections": lambda text, num_highlights: _highlights(text) >= num_highlights,
    "detectable_format:title": lambda text: any(title.strip() for title in re.findall(r"<<([^\n<>]+)>>", text)),
    "keywords:existence": lambda text, keywords: all(word.lower() in text.lower() for word in keywords),
    "keywords:forbidden_words": lambda text, forbidden_words: (
        not any(_count(rf"\b{re.escape(word)}\b", text, re.I) for word in forbidden_words)
    ),
    "keywords:frequency": lambda text, keyword, relation, frequency: _meets(
        text.lower().count(keyword.strip().lower()), relation, frequency
    ),
    "keywords:letter_frequency": lambda text, letter, let_relation, let_frequency: _meets(
        text.lower().count(letter.lower()), let_relation, let_frequency
    ),
    "language:response_language": _is_in,
    "length_constraints:nth_paragraph_first_word": _starts_paragraph,
    "length_constraints:number_paragraphs": lambda text, num_paragraphs: (
        len(_parts(text, r"\*{3}") or ()) == num_paragraphs
    ),
    "length_constraints:number_sentences": lambda text, relation, num_sentences: _meets(
        count_sentences(text), relation, num_sentences
    ),
    "length_constraints:number_words": lambda text, relation, num_words: _meets(
        _count(r"\w+", text), relation, num_words
    ),
    "punctuation:no_comma": lambda text: "," not in text,
    "startend:end_checker": lambda text, end_phrase: (
        text.strip().strip('"').lower().endswith(end_phrase.strip().lower())
    ),
    "startend:quotation": lambda text: len(text := text.strip()) > 1 and text[0] == text[-1] == '"',
}


def follows(text: str, instruction: dict[str, Any]) -> bool:
    """`instruction` is an `id` and its arguments."""
    arguments = {name: value for name, value in instruction.items() if name != "id"}
    return bool(text.strip()) and INSTRUCTIONS[instruction["id"]](text, **arguments)
