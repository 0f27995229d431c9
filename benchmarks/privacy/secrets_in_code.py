"""This module plants made-up secrets in Python's standard library, and counts the alarms in that library as it is."""

import sysconfig
from collections.abc import Callable
from pathlib import Path
from random import Random

from benchmarks.privacy.scanning import Scan, is_covered
from tests.support import made_up_keys
from tests.support.agent_layouts import LAYOUTS, escape

MIN_RECALL = 0.95
MAX_ALARMS_IN_10_000_LINES = 1
_LINES_AROUND = 15

_KEY_NAMES = ("API_KEY", "api_key", "apiKey", "SERVICE_TOKEN", "access_token", "client_secret", "AWS_SECRET_ACCESS_KEY")
_PASSWORD_NAMES = ("password", "DB_PASSWORD", "dbPassword", "passwd", "SMTP_PASS", "admin_pwd")
_ASSIGNMENTS = (
    "{name}={value}",
    "export {name}='{value}'",
    "  {name}: {value}",
    '  "{name}": "{value}",',
    '{name} = "{value}"',
    "{name} = {value}",
    "    client = connect(host, {name}='{value}')",
    "const {name} = '{value}';",
    '\t{name} := "{value}"',
    "<{name}>{value}</{name}>",
)
_KEY_PLACES = (
    'curl -H "Authorization: Bearer {value}" https://api.example.com',
    "https://api.example.com/v1/items?api_key={value}&page=2",
    "deploy --token {value} --yes",
)
_PASSWORD_PLACES = (
    "postgresql://app:{value}@db.example.com:5432/shop",
    "Server=db;User Id=app;Password={value};Encrypt=true",
    "mysql -u root -p'{value}' shop",
)
_UNNAMED_PLACES = ("# Try {value} if it fails.", 'client = Client("{value}")', "{value}")

Planted = tuple[str, list[str]]
"""This is the code to plant, and the values in it that must not get out."""


def read_standard_library() -> dict[Path, str]:
    """Returns each file's text by its path within the library."""
    root = Path(sysconfig.get_path("stdlib"))
    paths = sorted(path.relative_to(root) for path in root.rglob("*.py"))
    return {path: (root / path).read_text("utf-8", "replace") for path in paths if "site-packages" not in path.parts}


def _plant_prefixed_key(random: Random) -> Planted:
    key = made_up_keys.make_key(random.choice(list(made_up_keys.PREFIXED_FORMATS)), random)
    return random.choice(_UNNAMED_PLACES).format(value=key), [key]


def _plant_plain_key(random: Random) -> Planted:
    key = made_up_keys.make_key(random.choice(list(made_up_keys.PLAIN_FORMATS)), random)
    return random.choice(_ASSIGNMENTS + _KEY_PLACES).format(name=random.choice(_KEY_NAMES), value=key), [key]


def _plant_password(random: Random) -> Planted:
    password = made_up_keys.make_password(random)
    place = random.choice(_ASSIGNMENTS + _PASSWORD_PLACES)
    return place.format(name=random.choice(_PASSWORD_NAMES), value=password), [password]


def _plant_jwt(random: Random) -> Planted:
    token = made_up_keys.make_jwt(random)
    return random.choice(_UNNAMED_PLACES).format(value=token), [token]


def _plant_private_key(random: Random) -> Planted:
    lines, secret_lines = made_up_keys.make_private_key(random, random.choice(made_up_keys.PRIVATE_KEY_LABELS))
    separator = random.choice(["\n", "\n    ", "\\n"])
    return f'PEM = """{separator.join(lines)}"""', secret_lines


_PLANTERS: dict[str, Callable[[Random], Planted]] = {
    "Keys with a vendor's prefix, under no name": _plant_prefixed_key,
    "Keys with no prefix, under a name or in a header": _plant_plain_key,
    "Passwords": _plant_password,
    "JWTs": _plant_jwt,
    "Private keys": _plant_private_key,
}


def report_recall(files: dict[Path, str], scan: Scan, count: int, seed: int) -> None:
    random = Random(seed)
    sources = [text.splitlines() for text in files.values() if text]
    print("\n| Planted | Count | Found whole |\n|---|---|---|")
    for title, plant in _PLANTERS.items():
        are_found = [_is_found(random, random.choice(sources), plant(random), scan) for _ in range(count)]
        recall = are_found.count(True) / count
        verdict = "" if recall >= MIN_RECALL else " **short**"
        print(f"| {title} | {count:,} | {recall:.1%}{verdict} |", flush=True)


def _is_found(random: Random, source: list[str], planted: Planted, scan: Scan) -> bool:
    code, values = planted
    line = random.randrange(len(source))
    lines = [*source[max(0, line - _LINES_AROUND) : line], code, *source[line : line + _LINES_AROUND]]
    text = random.choice(list(LAYOUTS.values()))("\n".join(lines))
    if random.random() < 0.5:
        text = escape(text)
    findings = scan(text)
    position = 0
    for value in values:
        position = text.index(value, position)
        if not is_covered(text, position, position + len(value), findings):
            return False
        position += len(value)
    return True


def report_false_alarms(files: dict[Path, str], scan: Scan) -> None:
    """Counts every secret as a false alarm, although the library's tests and examples do hold passwords."""
    alarms = {path: len(scan(text)) for path, text in files.items()}
    without_tests = [path for path in files if not {"test", "tests", "idle_test"}.intersection(path.parts)]
    print("\n| Standard library | Lines | Secrets reported | In 10,000 lines |\n|---|---|---|---|")
    for title, paths in {"Without its tests": without_tests, "With its tests": list(files)}.items():
        lines = sum(files[path].count("\n") for path in paths)
        count = sum(alarms[path] for path in paths)
        rate = count / lines * 10_000
        verdict = "" if rate < MAX_ALARMS_IN_10_000_LINES else " **short**"
        print(f"| {title} | {lines:,} | {count} | {rate:.2f}{verdict} |", flush=True)
