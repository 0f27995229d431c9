"""What a code base is made of."""

import re
from collections import Counter
from itertools import islice
from pathlib import PurePosixPath

from adapters.limited import LimitExceeded, run_limited_blocking
from adapters.request import Json
from agent.manifests import MANIFESTS, read_manifest
from agent.tools import Context, ToolError, tool
from agent.tools.reading import FolderPath, read_text
from agent.walk import project_files

_MOST_FILES, _MOST_MANIFESTS = 50_000, 12
_SUFFIXES = {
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
_LANGUAGES = {f".{suffix}": language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_TEST = re.compile(r"(^|/)(tests?|__tests__|spec)/|(^|/)test_|(_test|\.test|\.spec|Tests?)\.\w+$")
_ENTRY = re.compile(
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
    names = [file.relative_to(root).as_posix() for file in islice(project_files(context.policy, root), _MOST_FILES)]
    files = sorted(map(PurePosixPath, names), key=lambda file: len(file.parts))
    code = [str(file) for file in files if file.suffix.lower() in _LANGUAGES]
    tests = list(filter(_TEST.search, code))
    entries = [str(file) for file in files if _ENTRY.search(str(file)) and not _TEST.search(str(file))]
    dependencies: Json = {}
    manifests = ((file, kind) for file in files for kind in MANIFESTS if file.match(kind))
    for file, kind in islice(manifests, _MOST_MANIFESTS):
        try:
            needed, scripts = run_limited_blocking(read_manifest, kind, read_text(context, str(root / file)))
        except LimitExceeded as error:
            dependencies[str(file)] = f"Reading it {error}."
        except (ToolError, ValueError, AttributeError, TypeError, RecursionError) as error:
            dependencies[str(file)] = f"It cannot be read: {error}"
        else:
            dependencies[str(file)], entries = needed[:50], scripts + entries
    folders = Counter(file.parts[0] for file in files if len(file.parts) > 1)
    return {
        "files": len(files) if len(files) < _MOST_FILES else f"over {_MOST_FILES}",
        "layout": [f"{name}/ ({count} files)" for name, count in folders.most_common(25)]
        + [file.name for file in files if len(file.parts) == 1][:30],
        "languages": dict(Counter(_LANGUAGES[PurePosixPath(name).suffix.lower()] for name in code).most_common(8)),
        "dependencies": dependencies,
        "entry_points": entries[:15],
        "tests": {"files": len(tests), "examples": tests[:5]},
    }
