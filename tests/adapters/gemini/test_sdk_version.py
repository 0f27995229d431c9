"""The Gemini adapter calls private methods of its SDK, so an install must get the version that the tests ran on."""

import tomllib
from importlib.metadata import version
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

PYPROJECT = Path(__file__).parents[3] / "pyproject.toml"


def test_only_the_tested_minor_version_of_the_sdk_is_allowed():
    dependencies = tomllib.loads(PYPROJECT.read_text(encoding="utf-8"))["project"]["dependencies"]
    (allowed,) = [needed.specifier for needed in map(Requirement, dependencies) if needed.name == "google-genai"]
    tested = Version(version("google-genai"))
    assert tested in allowed
    assert f"{tested.major}.{tested.minor + 1}" not in allowed
    assert f"{tested.major}.{tested.minor - 1}.99" not in allowed
