"""What a code base is made of."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Callable
from itertools import islice
from pathlib import PurePosixPath

from adapters.request import Json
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
Found = tuple[list[str], list[str]]
"""Dependencies and entry points."""


def _pyproject(text: str) -> Found:
    document = tomllib.loads(text)
    project, poetry = document.get("project", {}), document.get("tool", {}).get("poetry", {})
    lines = [*project.get("dependencies", []), *(name for name in poetry.get("dependencies", {}) if name != "python")]
    scripts = project.get("scripts", {}) | poetry.get("scripts", {})
    return _requirements("\n".join(lines))[0], [f"{name} = {target}" for name, target in scripts.items()]


def _requirements(text: str) -> Found:
    return re.findall(r"^\s*([A-Za-z0-9][\w.-]*)(?![\w.-]*[+:])", text, re.MULTILINE), []


def _package(text: str) -> Found:
    package = json.loads(text)
    programs = package.get("bin", {})
    entries = [package.get("main"), *(programs.values() if isinstance(programs, dict) else [programs])]
    entries += [f"npm run {name}" for name in package.get("scripts", {})]
    return [*package.get("dependencies", {}), *package.get("devDependencies", {})], list(filter(None, entries))


def _matching(pattern: str) -> Callable[[str], Found]:
    return lambda text: (re.findall(pattern, text, re.MULTILINE), [])


_MANIFESTS: dict[str, Callable[[str], Found]] = {
    "pyproject.toml": _pyproject,
    "requirements*.txt": _requirements,
    "package.json": _package,
    "Cargo.toml": lambda text: (list(tomllib.loads(text).get("dependencies", {})), []),
    "composer.json": lambda text: (list(json.loads(text).get("require", {})), []),
    "go.mod": _matching(r"^(?:require)?[ \t]+(\S+) v\d"),
    "Gemfile": _matching(r"^\s*gem ['\"]([^'\"]+)"),
    "pom.xml": _matching(r"</groupId>\s*<artifactId>([^<]+)"),
    "build.gradle*": _matching(r"(?:mplementation|api)[ (]['\"]([^:'\"]+:[^:'\"]+)"),
    "*.csproj": _matching(r'PackageReference Include="([^"]+)'),
}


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
    manifests = ((file, read) for file in files for pattern, read in _MANIFESTS.items() if file.match(pattern))
    for file, read in islice(manifests, _MOST_MANIFESTS):
        try:
            needed, scripts = read(read_text(context, str(root / file)))
        except (ToolError, ValueError, AttributeError, TypeError) as error:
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
