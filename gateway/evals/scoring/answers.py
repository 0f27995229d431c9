"""The ways to compare a reply with a right answer."""

import re
import string
from collections.abc import Callable
from decimal import Decimal
from unicodedata import normalize

_FINAL = re.compile(r"final answer[*_]{0,2} ?:[*_]{0,2}", re.IGNORECASE)
# The groups of digits are counted, since an endless row of them would be searched again from each one.
_NUMBER = (
    r"(?:(?<![\w)%-])-[$€£]?)?(?:\d{1,3}(?:,\d{3}){1,20}(?!\d)(?:\.\d+)?|\d{1,3}(?:\.\d{3}){1,20},\d+"
    r"|\d{1,3}(?:[\x1f']\d{3}){1,20}(?!\d)"
    r"|\d+(?:[.,]\d+)?|(?<![\w.])\.\d+)"
)
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"(?P<number>{_NUMBER})|[{_UNSPACED}]|[^\W\d_{_UNSPACED}][^\W_{_UNSPACED}]*(?:\+\+|#)?")
_INSIDE_WORDS = re.compile(r"(?<=[^\W\d])['\u2019](?=\w)|(?<=\b[^\W\d])\.(?=[^\W\d]\b)")
_SIGNS = str.maketrans("\u2212\u202f\u2009\u00a0", "-\x1f\x1f\x1f")
_ARTICLES = {"a", "an", "the"}


def final_answer(reply: str) -> str:
    """What follows the last "FINAL ANSWER:", or else all of it."""
    *before, rest = _FINAL.split(reply)
    return rest.strip().removeprefix("**").removesuffix("**").strip() if before else reply.strip()


def exact(answer: str, gold: str) -> bool:
    return normalize("NFC", answer) == normalize("NFC", gold.strip())


def contains(answer: str, gold: str) -> bool:
    return " ".join(normalize("NFKC", gold).casefold().split()) in " ".join(
        normalize("NFKC", answer).casefold().split()
    )


def relaxed(answer: str, gold: str) -> bool:
    given, wanted = ([token for token in _tokens(text) if token not in _ARTICLES] for text in (answer, gold))
    if not wanted:  # Such as the choice A, which must not match every article.
        is_alone = _tokens(answer) == _tokens(gold) != []
        return is_alone or bool(re.search(rf"(?<!\w){re.escape(gold.strip())}(?!\w| [a-z])", answer))
    is_words = not any(token[-1].isdigit() for token in wanted)
    return f" {' '.join(wanted)} " in f" {' '.join(given)} " or (is_words and "".join(given) == "".join(wanted))


def gaia(answer: str, gold: str) -> bool:
    """Numbers exactly, lists item by item, and other text without case, spaces or punctuation."""
    answer = answer.partition("\n")[0]
    if _as_float(gold) is None and re.search("[,;]", gold):
        given, wanted = re.split("[,;]", answer), re.split("[,;]", gold)
        return len(given) == len(wanted) and all(_same_item(*pair, "") for pair in zip(given, wanted, strict=True))
    return _same_item(answer, gold, string.punctuation)


def number(answer: str, gold: str) -> bool:
    """The last number in the answer."""
    given, wanted = ([token for token in _tokens(text) if token.lstrip("-")[0].isdigit()] for text in (answer, gold))
    return bool(given) and given[-1:] == wanted[-1:]


MODES: dict[str, Callable[[str, str], bool]] = {
    mode.__name__: mode for mode in (exact, contains, relaxed, gaia, number)
}


def _tokens(text: str) -> list[str]:
    plain = _INSIDE_WORDS.sub("", normalize("NFKC", text.translate(_SIGNS)).casefold())
    return [_canonical(found[0]) if found["number"] else found[0] for found in _TOKEN.finditer(plain)]


def _canonical(figure: str) -> str:
    figure = re.sub(r"[\x1f'$€£]", "", figure)
    has_thousands_commas = re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", figure) or figure.count(",") > 1
    if "," in figure:
        figure = figure.replace(",", "") if has_thousands_commas else figure.replace(".", "").replace(",", ".")
    value = Decimal(figure)
    return "0" if not value else f"{value:f}".rstrip("0").rstrip(".") if "." in figure else f"{value:f}"


def _as_float(text: str) -> float | None:
    try:
        return float(text) if any(map(str.isdigit, text)) else None
    except ValueError:
        return None


def _same_item(answer: str, gold: str, ignored: str) -> bool:
    if (value := _as_float(gold)) is not None:
        return _as_float(re.sub("[$%,]", "", answer)) == value
    given, wanted = ("".join(text.lower().split()).translate(str.maketrans("", "", ignored)) for text in (answer, gold))
    return given == wanted
