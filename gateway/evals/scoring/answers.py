"""This module holds the ways to compare a model's answer with the right one, which is called the gold answer."""

import re
import string
from collections.abc import Callable
from decimal import Decimal
from unicodedata import normalize

_FINAL_ANSWER_MARKER = re.compile(r"final answer[*_]{0,2} ?:[*_]{0,2}", re.IGNORECASE)

# A Unicode minus becomes "-". The spaces that group digits become \x1f, since NFKC would make ordinary spaces of them.
_NUMBER_SIGNS = str.maketrans("\u2212\u202f\u2009\u00a0", "-\x1f\x1f\x1f")
# The groups of digits are limited to 20, since an endless row of them would be searched again from each one.
_NUMBER = (
    r"(?:(?<![\w)%-])-[$€£]?)?"  # A minus sign is optional, and is not the hyphen in a range such as 3-5.
    r"(?:\d{1,3}(?:,\d{3}){1,20}(?!\d)(?:\.\d+)?"  # 1,234.5
    r"|\d{1,3}(?:\.\d{3}){1,20},\d+"  # 1.234,5
    r"|\d{1,3}(?:[\x1f']\d{3}){1,20}(?!\d)"  # 1'234
    r"|\d+(?:[.,]\d+)?"  # 1234.5 or 1234,5
    r"|(?<![\w.])\.\d+)"  # .5
)
# Japanese and Chinese put no spaces between words, so each of their characters is a token.
_CJK_CHARACTERS = r"\u3040-\u30ff\u3400-\u9fff"
_WORD = rf"[^\W\d_{_CJK_CHARACTERS}][^\W_{_CJK_CHARACTERS}]*(?:\+\+|#)?"  # The ending keeps C, C++ and C# apart.
_TOKEN = re.compile(rf"(?P<number>{_NUMBER})|[{_CJK_CHARACTERS}]|{_WORD}")
# This matches the apostrophe in "don't" and the first full stop in "U.S."
_PUNCTUATION_INSIDE_WORDS = re.compile(r"(?<=[^\W\d])['\u2019](?=\w)|(?<=\b[^\W\d])\.(?=[^\W\d]\b)")
_ARTICLES = {"a", "an", "the"}


def final_answer(reply: str) -> str:
    """Return the text after the last "FINAL ANSWER:", or the whole reply if it has no such marker."""
    parts = _FINAL_ANSWER_MARKER.split(reply)
    if len(parts) == 1:
        return reply.strip()
    return parts[-1].strip().removeprefix("**").removesuffix("**").strip()


def matches_exactly(answer: str, gold: str) -> bool:
    """Return whether the answer is the gold answer, in the same letter case."""
    return normalize("NFC", answer) == normalize("NFC", gold.strip())


def contains_gold(answer: str, gold: str) -> bool:
    """Return whether the answer contains the gold answer, ignoring letter case and the amount of white space."""
    return _fold_case_and_spaces(gold) in _fold_case_and_spaces(answer)


def matches_relaxed(answer: str, gold: str) -> bool:
    """Return whether the answer contains the gold answer as whole words.

    Letter case, punctuation, articles and the formatting of numbers are ignored.
    """
    answer_tokens = _tokenize_without_articles(answer)
    gold_tokens = _tokenize_without_articles(gold)
    if not gold_tokens:
        return _matches_literally(answer, gold)
    if f" {' '.join(gold_tokens)} " in f" {' '.join(answer_tokens)} ":
        return True
    # Spaces may differ between words, as in "ice cream" and "icecream", but "1 2" is not 12.
    has_digits = any(token[-1].isdigit() for token in gold_tokens)
    return not has_digits and "".join(answer_tokens) == "".join(gold_tokens)


def _matches_literally(answer: str, gold: str) -> bool:
    """Match a gold answer that is only articles or punctuation, such as the choice A.

    The article in "A dog" must not count as that choice, so no lower-case word may follow.
    """
    gold_tokens = _tokenize(gold)
    if gold_tokens and _tokenize(answer) == gold_tokens:
        return True
    return bool(re.search(rf"(?<!\w){re.escape(gold.strip())}(?!\w| [a-z])", answer))


def matches_gaia(answer: str, gold: str) -> bool:
    """Return whether the answer's first line is the gold answer, by the rules of the GAIA benchmark.

    Numbers are compared exactly, lists item by item, and other text without case, spaces or punctuation.
    """
    first_line = answer.partition("\n")[0]
    is_list = _parse_float(gold) is None and re.search("[,;]", gold)
    if not is_list:
        return _is_same_gaia_item(first_line, gold, ignored_characters=string.punctuation)
    answer_items = re.split("[,;]", first_line)
    gold_items = re.split("[,;]", gold)
    if len(answer_items) != len(gold_items):
        return False
    pairs = zip(answer_items, gold_items, strict=True)
    return all(_is_same_gaia_item(item, gold_item, ignored_characters="") for item, gold_item in pairs)


def matches_last_number(answer: str, gold: str) -> bool:
    """Return whether the last number in the answer is the last number in the gold answer."""
    last_number = _last_number(answer)
    return last_number is not None and last_number == _last_number(gold)


MODES: dict[str, Callable[[str, str], bool]] = {
    "exact": matches_exactly,
    "contains": contains_gold,
    "relaxed": matches_relaxed,
    "gaia": matches_gaia,
    "number": matches_last_number,
}


def _fold_case_and_spaces(text: str) -> str:
    return " ".join(normalize("NFKC", text).casefold().split())


def _tokenize(text: str) -> list[str]:
    """Split text into lower-case words and normalized numbers, and drop its punctuation."""
    folded = normalize("NFKC", text.translate(_NUMBER_SIGNS)).casefold()
    folded = _PUNCTUATION_INSIDE_WORDS.sub("", folded)
    return [_normalize_number(match[0]) if match["number"] else match[0] for match in _TOKEN.finditer(folded)]


def _tokenize_without_articles(text: str) -> list[str]:
    return [token for token in _tokenize(text) if token not in _ARTICLES]


def _last_number(text: str) -> str | None:
    numbers = [token for token in _tokenize(text) if token.lstrip("-")[0].isdigit()]
    return numbers[-1] if numbers else None


def _normalize_number(text: str) -> str:
    """Write a number in one way, so that `1,234.50` and `1.234,5` both become `1234.5`."""
    text = re.sub(r"[\x1f'$€£]", "", text)
    has_thousands_commas = re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", text) or text.count(",") > 1
    if has_thousands_commas:
        text = text.replace(",", "")
    elif "," in text:
        text = text.replace(".", "").replace(",", ".")
    value = Decimal(text)
    if not value:
        return "0"
    if "." in text:
        return f"{value:f}".rstrip("0").rstrip(".")
    return f"{value:f}"


def _parse_float(text: str) -> float | None:
    """Return the number that the text spells, or None. Words such as "nan" and "infinity" are not numbers here."""
    if not any(map(str.isdigit, text)):
        return None
    try:
        return float(text)
    except ValueError:
        return None


def _is_same_gaia_item(answer: str, gold: str, ignored_characters: str) -> bool:
    """Compare as numbers if the gold answer is one, and otherwise as text without case or spaces."""
    gold_number = _parse_float(gold)
    if gold_number is not None:
        return _parse_float(re.sub("[$%,]", "", answer)) == gold_number
    return _normalize_gaia_text(answer, ignored_characters) == _normalize_gaia_text(gold, ignored_characters)


def _normalize_gaia_text(text: str, ignored_characters: str) -> str:
    without_spaces = "".join(text.lower().split())
    return without_spaces.translate(str.maketrans("", "", ignored_characters))
