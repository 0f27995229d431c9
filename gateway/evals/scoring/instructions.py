"""This module checks the 25 kinds of instruction in the IFEval benchmark, strictly.

Each rule takes the reply, and then the instruction's arguments under the names that IFEval's data gives them.
Sentences and words are split by regular expressions.
"""

import json
import re
from collections.abc import Callable
from typing import Any

# The full stop of an abbreviation, or of a list item's number, does not end a sentence.
_ABBREVIATION = re.compile(
    r"\b(?:Mr|Mrs|Ms|Dr|Prof|St|Jr|Sr|Inc|Ltd|vs|etc|[A-Za-z](?:\.[A-Za-z]){1,20})\.|^[^\S\n]*\d+\.", re.MULTILINE
)
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])[\"'\u201d)*]*\s+")
_CONSTRAINED_ANSWERS = ("My answer is yes.", "My answer is no.", "My answer is maybe.")


def follows(text: str, instruction: dict[str, Any]) -> bool:
    """Return whether the text follows an instruction, which is an `id` and its arguments. Blank text follows none."""
    if not text.strip():
        return False
    rule = INSTRUCTIONS[instruction["id"]]
    return rule(text, **instruction_arguments(instruction))


def instruction_arguments(instruction: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in instruction.items() if name != "id"}


def _satisfies(count: int, relation: str, limit: int) -> bool:
    """Compare a count with a limit. IFEval's two relations are "less than" and "at least"."""
    return count < limit if relation == "less than" else count >= limit


def _count_matches(pattern: str, text: str, flags: int = 0) -> int:
    return len(re.findall(pattern, text, flags))


def _split_sections(text: str, divider_pattern: str) -> list[str]:
    """Return the sections between dividers, or no sections at all if one between two dividers is empty."""
    sections = [section.strip() for section in re.split(divider_pattern, text)]
    if not all(sections[1:-1]):
        return []
    return [section for section in sections if section]


# These rules are about letter case and language.


def _is_in_language(text: str, language: str) -> bool:
    """Return whether the text is in the language. Text with no letters counts as any language."""
    if not any(map(str.isalpha, text)):
        return True
    import py3langid  # This package is optional, and slow to import.

    detected_language, _ = py3langid.classify(text.lower())
    return bool(detected_language == language)


def _is_upper_case_english(text: str) -> bool:
    return text.isupper() and _is_in_language(text, "en")


def _is_lower_case_english(text: str) -> bool:
    return text.islower() and _is_in_language(text, "en")


def _has_capital_word_count(text: str, capital_relation: str, capital_frequency: int) -> bool:
    capital_words = [word for word in re.findall(r"\w+(?:-\w+)*", text) if word.isupper()]
    return _satisfies(len(capital_words), capital_relation, capital_frequency)


# These rules are about content.


def _repeats_prompt(text: str, prompt_to_repeat: str) -> bool:
    return text.strip().lower().startswith(prompt_to_repeat.strip().lower())


def _has_two_responses(text: str) -> bool:
    """Return whether the text is two different responses with six asterisks between them."""
    responses = _split_sections(text, r"\*{6}")
    return len(responses) == 2 and responses[0] != responses[1]


def _has_placeholders(text: str, num_placeholders: int) -> bool:
    """Return whether the text has at least that many placeholders in square brackets."""
    return _count_matches(r"\[[^\[\]\n]*\]", text) >= num_placeholders


def _has_postscript(text: str, postscript_marker: str) -> bool:
    """Return whether the text has the marker. A space may follow each full stop in it, as in "P. S."."""
    pattern = re.escape(postscript_marker).replace(r"\.", r"\.\s?").removesuffix(r"\s?")
    return bool(re.search(pattern, text, re.IGNORECASE))


def _has_constrained_answer(text: str) -> bool:
    return any(answer in text for answer in _CONSTRAINED_ANSWERS)


def _has_keywords(text: str, keywords: list[str]) -> bool:
    return all(word.lower() in text.lower() for word in keywords)


def _avoids_words(text: str, forbidden_words: list[str]) -> bool:
    return not any(re.search(rf"\b{re.escape(word)}\b", text, re.IGNORECASE) for word in forbidden_words)


def _has_keyword_count(text: str, keyword: str, relation: str, frequency: int) -> bool:
    return _satisfies(text.lower().count(keyword.strip().lower()), relation, frequency)


def _has_letter_count(text: str, letter: str, let_relation: str, let_frequency: int) -> bool:
    return _satisfies(text.lower().count(letter.lower()), let_relation, let_frequency)


def _has_no_comma(text: str) -> bool:
    return "," not in text


def _ends_with_phrase(text: str, end_phrase: str) -> bool:
    return text.strip().strip('"').lower().endswith(end_phrase.strip().lower())


# These rules are about format.


def _is_json(text: str) -> bool:
    """Return whether the whole text is JSON, with or without a Markdown code fence around it."""
    unfenced = re.sub(r"\A```(?:json)?|```\Z", "", text.strip(), flags=re.IGNORECASE)
    try:
        json.loads(unfenced)
    except (ValueError, RecursionError):
        return False
    return True


def _has_sections(text: str, section_spliter: str, num_sections: int) -> bool:
    """Return whether the text has at least that many headings such as "Section 1". The misspelling is IFEval's."""
    return _count_matches(rf"{re.escape(section_spliter.strip())}\s?\d", text) >= num_sections


def _has_bullet_count(text: str, num_bullets: int) -> bool:
    return _count_matches(r"^[ \t]*(?:\*[^*]|-)", text, re.MULTILINE) == num_bullets


def _has_highlights(text: str, num_highlights: int) -> bool:
    """Return whether at least that many spans are in Markdown's italics or bold."""
    spans = re.findall(r"\*([^\n*]*)\*", text) + re.findall(r"\*\*([^\n*]*)\*\*", text)
    highlights = [span for span in spans if span.strip()]
    return len(highlights) >= num_highlights


def _has_title(text: str) -> bool:
    """Return whether the text has a title in double angle brackets."""
    return any(title.strip() for title in re.findall(r"<<([^\n<>]+)>>", text))


def _is_quoted(text: str) -> bool:
    text = text.strip()
    return len(text) > 1 and text.startswith('"') and text.endswith('"')


# These rules are about length.


def _paragraph_starts_with(text: str, num_paragraphs: int, nth_paragraph: int, first_word: str) -> bool:
    """Return whether the text has that many paragraphs, and the nth, counted from 1, starts with the word."""
    paragraphs = text.split("\n\n")
    non_blank_paragraphs = [paragraph for paragraph in paragraphs if paragraph.strip()]
    if len(non_blank_paragraphs) != num_paragraphs or nth_paragraph > num_paragraphs:
        return False
    words = paragraphs[nth_paragraph - 1].split()
    word = words[0].lstrip("'\"") if words else ""
    before_punctuation = re.split(r"""[.,?!'"]""", word)[0]
    return before_punctuation.lower() == first_word.lower()


def _has_paragraph_count(text: str, num_paragraphs: int) -> bool:
    """Return whether the text has that many paragraphs, with three asterisks between them."""
    return len(_split_sections(text, r"\*{3}")) == num_paragraphs


def _has_sentence_count(text: str, relation: str, num_sentences: int) -> bool:
    pieces = _SENTENCE_BREAK.split(_ABBREVIATION.sub("x", text))
    sentences = [piece for piece in pieces if any(map(str.isalnum, piece))]
    return _satisfies(len(sentences), relation, num_sentences)


def _has_word_count(text: str, relation: str, num_words: int) -> bool:
    return _satisfies(_count_matches(r"\w+", text), relation, num_words)


INSTRUCTIONS: dict[str, Callable[..., bool]] = {
    "change_case:capital_word_frequency": _has_capital_word_count,
    "change_case:english_capital": _is_upper_case_english,
    "change_case:english_lowercase": _is_lower_case_english,
    "combination:repeat_prompt": _repeats_prompt,
    "combination:two_responses": _has_two_responses,
    "detectable_content:number_placeholders": _has_placeholders,
    "detectable_content:postscript": _has_postscript,
    "detectable_format:constrained_response": _has_constrained_answer,
    "detectable_format:json_format": _is_json,
    "detectable_format:multiple_sections": _has_sections,
    "detectable_format:number_bullet_lists": _has_bullet_count,
    "detectable_format:number_highlighted_sections": _has_highlights,
    "detectable_format:title": _has_title,
    "keywords:existence": _has_keywords,
    "keywords:forbidden_words": _avoids_words,
    "keywords:frequency": _has_keyword_count,
    "keywords:letter_frequency": _has_letter_count,
    "language:response_language": _is_in_language,
    "length_constraints:nth_paragraph_first_word": _paragraph_starts_with,
    "length_constraints:number_paragraphs": _has_paragraph_count,
    "length_constraints:number_sentences": _has_sentence_count,
    "length_constraints:number_words": _has_word_count,
    "punctuation:no_comma": _has_no_comma,
    "startend:end_checker": _ends_with_phrase,
    "startend:quotation": _is_quoted,
}
