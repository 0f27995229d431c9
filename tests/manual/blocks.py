"""Reads the examples of a page of the manual, and compares what they print with what the page promises.

A `sh` block is run, and must succeed. A `text` block holds lines that the block before it must print, in that order.
In those lines, `…` stands for any text. A comment on the line above a block changes what is done with it:

- `<!-- file: NAME -->` saves the block as that file.
- `<!-- fails -->` says that the block must end in an error.
- `<!-- not run: REASON -->` leaves the block out.
"""

import re
from dataclasses import dataclass

_FENCED = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@dataclass
class Block:
    code: str
    file: str | None = None
    fails: bool = False
    promised: str = ""

    @property
    def is_server(self):
        """Whether the block starts a server, which a reader leaves running in a terminal of its own."""
        return self.file is None and "hobgate serve" in self.code


def read_blocks(markdown):
    """Return the blocks to run or save. Raise `ValueError` for one that would be neither run nor marked."""
    fenced = _FENCED.findall(markdown)
    if markdown.count("```") != 2 * len(fenced):
        raise ValueError("A block is indented, or has more than a language after its fence.")
    blocks = []
    last_command = None
    for comment, language, code in fenced:
        if re.fullmatch(r"not run: \S.*", comment):
            last_command = None
        elif comment.startswith("file: "):
            blocks.append(Block(code, file=comment.removeprefix("file: ")))
            last_command = None
        elif language == "sh" and comment in ("", "fails"):
            last_command = Block(code, fails=bool(comment))
            blocks.append(last_command)
        elif language == "text" and not comment and last_command:
            last_command.promised += code
        else:
            raise ValueError(f"This block can neither be run nor is marked with a reason:\n{code}")
    return blocks


def find_missing_line(promised, output):
    """Return the first promised line that the output lacks, or None. The width of a gap does not count."""
    printed = (" ".join(line.split()) for line in output.splitlines())
    for line in promised.splitlines():
        pattern = ".*".join(re.escape(part) for part in " ".join(line.split()).split("…"))
        if not any(re.fullmatch(pattern, candidate) for candidate in printed):
            return line
    return None
