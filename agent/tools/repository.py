"""This tool describes what a code base is made of."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePosixPath

from adapters.limited import LimitExceeded, run_limited_blocking
from adapters.request import Json
from agent.manifests import MANIFEST_READERS, read_manifest
from agent.tools import Context, ToolError, tool
from agent.tools.reading import FolderPath, read_text
from agent.walk import iter_project_files

MAX_FILES = 50_000
MAX_MANIFESTS = 12
MAX_LISTED_DEPENDENCIES = 50
MAX_LISTED_FOLDERS = 25
MAX_LISTED_ROOT_FILES = 30
MAX_LISTED_LANGUAGES = 8
MAX_LISTED_ENTRY_POINTS = 15
MAX_LISTED_TESTS = 5
_SUFFIXES_BY_LANGUAGE = {
    "Python": "py pyi",
    "JavaScript": "js jsx mjs cjs",
    "TypeScript": "ts tsx",
    "Go": "go",
    "Rust": "rs",
    "Java": "java",
    "Kotlin": "kt",
    "C": "c h",
    "C++": "cc cpp hpp",
    "C#": "cs",
    "Ruby": "rb",
    "PHP": "php",
    "Swift": "swift",
    "Scala": "scala",
    "R": "r",
    "Shell": "sh bash",
    "PowerShell": "ps1",
    "SQL": "sql",
    "HTML": "html",
    "CSS": "css scss",
    "Vue": "vue",
    "Markdown": "md",
    "Jupyter": "ipynb",
}
_LANGUAGE_BY_SUFFIX = {
    f".{suffix}": language for language, suffixes in _SUFFIXES_BY_LANGUAGE.items() for suffix in suffixes.split()
}
_TEST_PATH = re.compile(r"(^|/)(tests?|__tests__|spec)/|(^|/)test_|(_test|\.test|\.spec|Tests?)\.\w+$")
_ENTRY_POINT_PATH = re.compile(
    r"(^|/)((__main__|main|manage|app|cli|server)\.(py|go|rs|c|cpp|js|ts)|Program\.cs|Main\.java|Dockerfile)$"
)


@tool(
    risk="low",
    permissions=("read",),
    timeout=120,
    keywords="repo codebase project walk workspace tour overview",
    rare=("path",),
)
def analyze_repository(context: Context, path: FolderPath = ".") -> Json:
    """Walk through a workspace or project: its layout, languages, dependencies, entry points and tests."""
    root = context.policy.path(path)
    files = _list_files(context, root)
    source_files = [file for file in files if file.suffix.lower() in _LANGUAGE_BY_SUFFIX]
    languages = Counter(_LANGUAGE_BY_SUFFIX[file.suffix.lower()] for file in source_files)
    tests = [str(file) for file in source_files if _is_test(file)]
    dependencies, entry_points = _read_manifests(context, root, files)
    entry_points += [str(file) for file in files if _ENTRY_POINT_PATH.search(str(file)) and not _is_test(file)]
    return {
        "files": len(files) if len(files) < MAX_FILES else f"over {MAX_FILES}",
        "layout": _describe_layout(files),
        "languages": dict(languages.most_common(MAX_LISTED_LANGUAGES)),
        "dependencies": dependencies,
        "entry_points": entry_points[:MAX_LISTED_ENTRY_POINTS],
        "tests": {"files": len(tests), "examples": tests[:MAX_LISTED_TESTS]},
    }


def _list_files(context: Context, root: Path) -> list[PurePosixPath]:
    """Return the project's files relative to `root`, the shallowest first."""
    absolute_paths = islice(iter_project_files(context.policy, root), MAX_FILES)
    files = [PurePosixPath(path.relative_to(root).as_posix()) for path in absolute_paths]
    return sorted(files, key=lambda file: len(file.parts))


def _is_test(file: PurePosixPath) -> bool:
    return bool(_TEST_PATH.search(str(file)))


def _read_manifests(context: Context, root: Path, files: list[PurePosixPath]) -> tuple[Json, list[str]]:
    """Return each manifest's dependencies, or why it cannot be read, and the entry points that they all declare."""
    dependencies: Json = {}
    entry_points: list[str] = []
    for file, glob in islice(_iter_manifests(files), MAX_MANIFESTS):
        try:
            declarations = run_limited_blocking(read_manifest, glob, read_text(context, str(root / file)))
        except LimitExceeded as error:
            # The error's text is the rest of a sentence, which says what limit was passed.
            dependencies[str(file)] = f"Reading it {error}."
        except (ToolError, ValueError, AttributeError, TypeError, RecursionError) as error:
            dependencies[str(file)] = f"It cannot be read: {error}"
        else:
            dependencies[str(file)] = declarations.dependencies[:MAX_LISTED_DEPENDENCIES]
            entry_points = declarations.entry_points + entry_points
    return dependencies, entry_points


def _iter_manifests(files: list[PurePosixPath]) -> Iterator[tuple[PurePosixPath, str]]:
    """Yield each file that is a manifest, with the glob that its name matches."""
    for file in files:
        for glob in MANIFEST_READERS:
            if file.match(glob):
                yield file, glob


def _describe_layout(files: list[PurePosixPath]) -> list[str]:
    """Return the largest top-level folders with their numbers of files, and then the top-level files."""
    folder_counts = Counter(file.parts[0] for file in files if len(file.parts) > 1)
    folders = [f"{name}/ ({count} files)" for name, count in folder_counts.most_common(MAX_LISTED_FOLDERS)]
    root_files = [file.name for file in files if len(file.parts) == 1]
    return folders + root_files[:MAX_LISTED_ROOT_FILES]
