"""This module reads DABench's questions, and scores an answer to one."""

import math
import random
import re
from pathlib import Path

import msgspec

_SAMPLE_SEED = 0
_NAMED_VALUE = re.compile(r"@(\w+)\[(.*?)\]")
_NUMBER = re.compile(r"-?\d[\d,]*(?:\.\d+)?(?:e-?\d+)?")


class Question(msgspec.Struct):
    """This class is one line of `questions.jsonl`."""

    id: int
    level: str
    question: str
    constraints: str
    format: str
    file_name: str
    answers: list[tuple[str, str]]

    @property
    def task(self) -> str:
        """Return the task that an agent is given: the authors' own text, and the name of the table."""
        lines = [self.question, self.constraints]
        if self.format:
            lines.append(f"Answer in this format: {self.format}")
        return "\n".join([*lines, f"The file is {self.file_name}"])

    def is_answered_by(self, answer: str) -> bool:
        """Return whether every value is right and is written as `@name[value]`, which is the authors' rule.

        A question with no format only needs its values to stand in the answer.
        """
        if not self.format:
            return self._has_values(answer)
        given = dict(_NAMED_VALUE.findall(answer))
        return all(name in given and _is_equal(given[name], wanted) for name, wanted in self.answers)

    def is_mentioned_in(self, answer: str) -> bool:
        """Return whether every right value stands somewhere in the answer, in any format and to any more digits."""
        return self.is_answered_by(answer) or self._has_values(answer)

    def _has_values(self, answer: str) -> bool:
        return all(_is_mentioned(wanted, answer) for _, wanted in self.answers)


def read_questions(folder: Path, level: str, sample: int | None) -> list[Question]:
    """Return the questions of a level, or of `all`. A sample of a given size is always the same one."""
    questions = msgspec.json.Decoder(Question).decode_lines((folder / "questions.jsonl").read_bytes())
    questions = [question for question in questions if level in ("all", question.level)]
    if sample is None:
        return questions
    chosen = random.Random(_SAMPLE_SEED).sample(questions, sample)
    return sorted(chosen, key=lambda question: question.id)


def _is_equal(given: str, wanted: str) -> bool:
    try:
        return math.isclose(float(given), float(wanted), rel_tol=0, abs_tol=1e-6)
    except ValueError:
        return given == wanted


def _is_mentioned(wanted: str, answer: str) -> bool:
    if not _NUMBER.fullmatch(wanted):
        return bool(wanted and re.search(rf"(?<!\w)(?<!not ){re.escape(wanted)}(?!\w)", answer, re.IGNORECASE))
    decimals = len(wanted.partition(".")[2])
    numbers = [float(number.replace(",", "")) for number in _NUMBER.findall(answer)]
    return any(_is_equal(f"{number:.{decimals}f}", wanted) for number in numbers)
