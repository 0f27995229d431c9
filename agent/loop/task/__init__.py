"""This package reads a task by rule: the files and columns that it names, and the form that its answer must have."""

MAX_READ_CHARACTERS = 10_000
"""The rules read only this much of a task."""
MARK = "[\ue000-\uf8ff]"
"""In a task's prose, a character of Unicode's private use area stands for each named column. This matches one."""
