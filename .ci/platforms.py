"""Checks that Hobgate installs from wheels alone on each platform and Python: `python .ci/platforms.py`.

It needs uv and the package index, and installs nothing.

llguidance's wheels need glibc 2.31. uv's `--python-platform linux` assumes 2.28, so a Linux platform must be named in
full, as in `x86_64-manylinux_2_31`.
"""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

ROOT = Path(__file__).parents[1]
MAX_RESOLVE_SECONDS = 300
PLATFORMS = [
    "x86_64-manylinux_2_31",
    "aarch64-manylinux_2_31",
    "x86_64-pc-windows-msvc",
    "aarch64-pc-windows-msvc",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
]
INSTALLS = {"the base install": ["pyproject.toml"], "`uv run`": [".ci/pins.in", "--group", "dev"]}
# PyYAML has no wheel for this pair.
UNSUPPORTED = {("aarch64-pc-windows-msvc", "3.11")}
MACOS_14_MARKERS = {
    "sys_platform": "darwin",
    "platform_system": "Darwin",
    "platform_machine": "arm64",
    "platform_version": "Darwin Kernel Version 23.0.0",
}


def supported_pythons() -> list[str]:
    """Lists what `requires-python` admits. Without a cap, that includes Pythons for which nothing is built."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return list(SpecifierSet(project["requires-python"]).filter(f"3.{minor}" for minor in range(11, 20)))


def resolves(title: str, arguments: list[str], *, macos: str = "13.0", requirements: str = "") -> bool:
    result = subprocess.run(
        ["uv", "pip", "compile", "--quiet", "--only-binary", ":all:", "--python", sys.executable, *arguments],
        cwd=ROOT,
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": macos},
        input=requirements,
        capture_output=True,
        encoding="utf-8",
        timeout=MAX_RESOLVE_SECONDS,
    )
    print(f"FAILED: {title}\n{result.stderr}" if result.returncode else f"ok: {title}", flush=True)
    return result.returncode == 0


def resolves_on_macos_14(python: str) -> bool:
    """Evaluates the pins' markers here, because `--python-platform` cannot name a version of macOS to them."""
    markers = MACOS_14_MARKERS | {"python_version": python, "python_full_version": f"{python}.0"}
    lines = (ROOT / "constraints.txt").read_text(encoding="utf-8").splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    chosen = [f"{pin.name}{pin.specifier}" for pin in pins if not pin.marker or pin.marker.evaluate(markers)]
    arguments = ["-", "--no-config", "--python-platform", "aarch64-apple-darwin", "--python-version", python]
    return resolves(f"every pin on macOS 14, Python {python}", arguments, macos="14.0", requirements="\n".join(chosen))


def main() -> None:
    results = []
    for python in supported_pythons():
        for platform in PLATFORMS:
            if (platform, python) in UNSUPPORTED:
                continue
            target = ["--python-platform", platform, "--python-version", python]
            for name, sources in INSTALLS.items():
                results.append(resolves(f"{name} on {platform}, Python {python}", [*sources, *target]))
        results.append(resolves_on_macos_14(python))
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
