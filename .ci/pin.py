"""Pins the dependencies again: `python .ci/pin.py`. Arguments such as `--upgrade-package NAME` go to uv.

The pins live in constraints.txt. `uv run` reads no such file, so this script copies them to the end of pyproject.toml.
"""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
MAX_RESOLVE_SECONDS = 600
HEADING = "# `python .ci/pin.py` writes the rest of this file: a copy of constraints.txt, which `uv run` obeys.\n"
COMPILE = [
    *("uv", "pip", "compile", ".ci/pins.in", "--group", "dev", "--universal", "--python-version", "3.11"),
    *("--no-emit-package", "hobgate", "--no-annotate", "--quiet", "--output-file", "constraints.txt"),
    *("--custom-compile-command", "python .ci/pin.py"),
]


def main() -> None:
    project = ROOT / "pyproject.toml"
    settings = project.read_text(encoding="utf-8").partition(HEADING)[0] + HEADING
    # The old copy is removed first, because uv would hold every package to it.
    project.write_text(settings, encoding="utf-8", newline="\n")
    try:
        status = subprocess.run([*COMPILE, *sys.argv[1:]], cwd=ROOT, timeout=MAX_RESOLVE_SECONDS).returncode
    finally:
        lines = (ROOT / "constraints.txt").read_text(encoding="utf-8").splitlines()
        pins = "".join(f'    "{line}",\n' for line in lines if not line.startswith("#"))
        project.write_text(f"{settings}constraint-dependencies = [\n{pins}]\n", encoding="utf-8", newline="\n")
    sys.exit(status)


if __name__ == "__main__":
    main()
