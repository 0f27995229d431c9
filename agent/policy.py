"""This module decides which files and hosts a tool may touch, and which tools run without approval."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import urlsplit

from agent.trace import Failure, ToolError

_SECRET_NAME_PATTERNS = (
    # These hold settings and variables.
    ".env",
    ".env.*",
    "*.env",
    ".envrc",
    "hobgate.toml",
    # These hold private keys.
    "*.pem",
    "*.key",
    "*.p12",
    "*.pfx",
    "*.ppk",
    "*.keystore",
    "id_rsa*",
    "id_dsa*",
    "id_ecdsa*",
    "id_ed25519*",
    # These hold the credentials of other programs.
    ".ssh",
    ".aws",
    ".azure",
    ".gnupg",
    ".kube",
    ".netrc",
    "_netrc",
    ".npmrc",
    ".pypirc",
    ".git-credentials",
    ".pgpass",
    "credentials.json",
    "credentials.toml",
)
# A name is matched against the patterns only if it has one of these prefixes or suffixes, which keeps the search of a
# large workspace quick. Each pattern must be covered by one of them.
_SECRET_PREFIXES = (".", "_", "id_", "cred", "hobg")
_SECRET_SUFFIXES = tuple(pattern[1:] for pattern in _SECRET_NAME_PATTERNS if pattern.startswith("*"))
_PUBLIC_SUFFIXES = (".example", ".sample", ".template", ".pub")
_AMBIGUOUS_HOST_CHARACTERS = set("@\\% ")
"""URL parsers disagree about where the host is, in an address that has one of these before its path."""

GENERATED_FOLDERS = {".git", ".hg", ".svn", ".venv", "venv", "node_modules", "__pycache__", ".tox", ".mypy_cache"}
"""Programs fill these folders, so listings and searches leave them out."""
ARTIFACT_PREFIX = "artifact:"
MAX_SEARCHED_ENTRIES = 200_000


@dataclass(frozen=True, kw_only=True)
class Policy:
    """This class holds the limits of one run or direct call, and checks paths and URLs against them."""

    workspace: Path
    protected: tuple[Path, ...] = ()
    """The paths of Hobgate's own state and configuration. Their links are resolved, as are the workspace's."""
    trusted_domains: tuple[str, ...] = ()
    approved_tools: tuple[str, ...] = ()
    artifacts: Path | None = None
    """The run's own folder, whose files a path names as `artifact:NAME`."""
    list_settings_files: Callable[[], Iterable[Path]] = tuple
    """This returns further protected paths. They are resolved at each use, since a reload may follow a new link."""

    def resolve_protected(self) -> list[Path]:
        """Return every protected path, with its links resolved. This method blocks, since it reads the disk."""
        settings_files = [Path(os.path.realpath(path)) for path in self.list_settings_files()]
        return list(dict.fromkeys([*self.protected, *settings_files]))

    def narrowed(self, trusted_domains: Iterable[str] | None) -> "Policy":
        """Return a policy that trusts only those of `trusted_domains` that this one trusts. None changes nothing."""
        if trusted_domains is None:
            return self
        return replace(self, trusted_domains=tuple(filter(self._is_trusted, trusted_domains)))

    def path(self, given: str) -> Path:
        """Return the real path for a tool's argument, or raise `ToolError` if a tool may not use it.

        This method blocks, since it reads the disk.
        """
        root = self.workspace
        if self.artifacts and given.startswith(ARTIFACT_PREFIX):
            root = self.artifacts
        try:
            expanded = os.path.expanduser(given.removeprefix(ARTIFACT_PREFIX))  # noqa: PTH111  (Path's method can raise)
            unresolved = root / expanded
            real = Path(os.path.realpath(unresolved))
        except (OSError, ValueError) as error:
            raise ToolError(Failure.PARSE_ERROR, f"'{given[:200]}' is not a path.") from error
        if not real.is_relative_to(root):
            raise ToolError(Failure.POLICY_BLOCK, f"{given} is outside the workspace.", "Use a path inside it.")
        if root == self.artifacts:
            return real
        if self.is_secret(real) or _is_secret_name(unresolved.name) or self._is_hard_link_to_secret(real):
            raise ToolError(Failure.POLICY_BLOCK, f"{given} may hold keys, and is closed to tools.", "Do without it.")
        return real

    def is_secret(self, real: Path) -> bool:
        """Return whether a resolved path is protected, or has a secret's name in any part beneath the workspace."""
        lower_case_path = Path(str(real).lower())  # Some file systems ignore case.
        if any(lower_case_path.is_relative_to(str(path).lower()) for path in self.resolve_protected()):
            return True
        if not real.is_relative_to(self.workspace):
            return False
        return any(_is_secret_name(part) for part in real.relative_to(self.workspace).parts)

    def secrets(self) -> list[Path] | None:
        """Return the paths to hide from code: secrets, hard links to them, and special files such as sockets.

        Return None if the workspace is too large to search.
        """
        candidates = self.resolve_protected()
        ordinary_files = []
        protected = {str(path) for path in candidates}
        for count, entry in enumerate(_walk_entries(self.workspace, protected)):
            if count > MAX_SEARCHED_ENTRIES:
                return None
            if _is_secret_name(entry.name) or _is_special_file(entry):
                candidates.append(Path(os.path.realpath(entry.path)))
            elif entry.is_file(follow_symlinks=False):
                ordinary_files.append(entry)
        secrets = [path for path in candidates if os.path.exists(path)]  # noqa: PTH110  (Path's method can raise)
        return secrets + _find_hard_links(secrets, ordinary_files)

    def untrusted_host(self, url: str) -> str | None:
        """Return the URL's host if reaching it needs approval. Raise `ToolError` unless it is a plain HTTP(S) URL."""
        host = _parse_http_host(url)
        if not host:
            raise ToolError(Failure.POLICY_BLOCK, f"'{url[:200]}' is not a plain http or https address.")
        return None if self._is_trusted(host) else host

    def is_approved(self, tool: str) -> bool:
        """Return whether the settings let this tool run without asking."""
        return any(fnmatchcase(tool, pattern) for pattern in self.approved_tools)

    def _is_trusted(self, host: str) -> bool:
        """Return whether the host is a trusted domain, or a subdomain of one."""
        host = normalize_domain(host)
        domains = map(normalize_domain, self.trusted_domains)
        return any(host == domain or host.endswith(f".{domain}") for domain in domains)

    def _is_hard_link_to_secret(self, real: Path) -> bool:
        has_other_names = os.path.isfile(real) and real.stat().st_nlink > 1  # noqa: PTH113  (Path's method can raise)
        return has_other_names and real in (self.secrets() or ())


def normalize_domain(domain: str) -> str:
    """Return the domain in lower case, without a leading `*.` or a final dot."""
    return domain.lower().rstrip(".").removeprefix("*.")


def _parse_http_host(url: str) -> str | None:
    """Return the host of an http or https URL, or None if the URL is of another kind or could be misread."""
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return None
    if parts.scheme not in ("http", "https") or port == 0:
        return None
    if set(parts.netloc) & _AMBIGUOUS_HOST_CHARACTERS or not url.isprintable():
        return None
    return parts.hostname


def _is_secret_name(name: str) -> bool:
    """Return whether a file or folder with this name is likely to hold keys."""
    name = name.lower().partition(":")[0].rstrip(". ")  # Windows reads `.env.` and `.env::$DATA` as `.env`.
    could_match = name.startswith(_SECRET_PREFIXES) or name.endswith(_SECRET_SUFFIXES)
    if not could_match or name.endswith(_PUBLIC_SUFFIXES):
        return False
    return any(fnmatchcase(name, pattern) for pattern in _SECRET_NAME_PATTERNS)


def _is_special_file(entry: os.DirEntry[str]) -> bool:
    """Return whether the entry is a socket, a pipe or a device."""
    return not (entry.is_file() or entry.is_dir() or entry.is_symlink())


def _find_hard_links(targets: list[Path], files: list[os.DirEntry[str]]) -> list[Path]:
    """Return those of `files` that are other names for one of `targets`."""
    statuses = [target.stat() for target in targets if target.is_file()]
    linked_inodes = {status.st_ino for status in statuses if status.st_nlink > 1}
    if not linked_inodes:
        return []
    return [Path(file.path) for file in files if file.inode() in linked_inodes]


def _walk_entries(root: Path, protected: set[str]) -> Iterator[os.DirEntry[str]]:
    """Yield every entry beneath `root`, without entering links or generated, secret or protected folders."""
    folders = [str(root)]
    while folders:
        try:
            entries = list(os.scandir(folders.pop()))
        except OSError:
            continue
        for entry in entries:
            yield entry
            is_skipped = entry.name in GENERATED_FOLDERS or _is_secret_name(entry.name) or entry.path in protected
            if entry.is_dir(follow_symlinks=False) and not is_skipped:
                folders.append(entry.path)
