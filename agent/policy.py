"""What a tool may touch, and which calls wait for the user."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import urlsplit

from agent.trace import Failure, ToolError

_SECRET_NAMES = (
    *(".env", ".env.*", "*.env", ".envrc", "hobgate.toml", "*.pem", "*.key", "*.p12", "*.pfx", "*.ppk", "*.keystore"),
    *(
        "id_rsa*",
        "id_dsa*",
        "id_ecdsa*",
        "id_ed25519*",
        ".ssh",
        ".aws",
        ".azure",
        ".gnupg",
        ".kube",
        ".netrc",
        "_netrc",
    ),
    *(".npmrc", ".pypirc", ".git-credentials", ".pgpass", "credentials.json", "credentials.toml"),
)
_PUBLIC_ENDINGS = (".example", ".sample", ".template", ".pub")
GENERATED_FOLDERS = {".git", ".hg", ".svn", ".venv", "venv", "node_modules", "__pycache__", ".tox", ".mypy_cache"}
"""Folders that programs fill. Listings and searches leave them out."""
ARTIFACT = "artifact:"
_MOST_ENTRIES = 200_000


@dataclass(frozen=True, kw_only=True)
class Policy:
    workspace: Path
    protected: tuple[Path, ...] = ()
    """Hobgate's own state and configuration. Like the workspace, with links resolved."""
    trusted_domains: tuple[str, ...] = ()
    approved_tools: tuple[str, ...] = ()
    artifacts: Path | None = None
    """The run's own folder, which a path names as `artifact:NAME`."""

    def narrowed(self, trusted_domains: Iterable[str] | None) -> "Policy":
        if trusted_domains is None:
            return self
        return replace(self, trusted_domains=tuple(filter(self._trusts, trusted_domains)))

    def path(self, given: str) -> Path:
        """The real path, if a tool may use it. It reads the disk, so it blocks."""
        root = self.artifacts if self.artifacts and given.startswith(ARTIFACT) else self.workspace
        try:
            written = root / os.path.expanduser(given.removeprefix(ARTIFACT))  # noqa: PTH111  (the method can raise)
            real = Path(os.path.realpath(written))
        except (OSError, ValueError) as error:
            raise ToolError(Failure.PARSE_ERROR, f"'{given[:200]}' is not a path.") from error
        if not real.is_relative_to(root):
            raise ToolError(Failure.POLICY_BLOCK, f"{given} is outside the workspace.", "Use a path inside it.")
        if root == self.artifacts:
            return real
        if self.is_secret(real) or _is_secret_name(written.name) or self._is_linked_to_secret(real):
            raise ToolError(Failure.POLICY_BLOCK, f"{given} may hold keys, and is closed to tools.", "Do without it.")
        return real

    def is_secret(self, real: Path) -> bool:
        folded = Path(str(real).lower())  # Some file systems ignore case.
        if any(folded.is_relative_to(str(path).lower()) for path in self.protected):
            return True
        return real.is_relative_to(self.workspace) and any(map(_is_secret_name, real.relative_to(self.workspace).parts))

    def secrets(self) -> list[Path] | None:
        """What to hide from code: secrets under any name, and sockets. None if the workspace is too large to search."""
        found, files = list(self.protected), []
        protected = {str(path) for path in self.protected}
        for count, entry in enumerate(_entries(self.workspace, protected)):
            if count > _MOST_ENTRIES:
                return None
            if _is_secret_name(entry.name) or not (entry.is_file() or entry.is_dir() or entry.is_symlink()):
                found.append(Path(os.path.realpath(entry.path)))
            elif entry.is_file(follow_symlinks=False):
                files.append(entry)
        found = [path for path in found if os.path.exists(path)]  # noqa: PTH110  (the method can raise)
        inodes = {status.st_ino for path in found if path.is_file() and (status := path.stat()).st_nlink > 1}
        return found + [Path(entry.path) for entry in files if inodes and entry.inode() in inodes]

    def untrusted_host(self, url: str) -> str | None:
        """The address's host, if reaching it needs approval."""
        try:
            parts = urlsplit(url)
            is_plain = parts.scheme in ("http", "https") and parts.port != 0 and not set(parts.netloc) & set("@\\% ")
        except ValueError:
            is_plain = False
        if not (is_plain and parts.hostname and url.isprintable()):
            raise ToolError(Failure.POLICY_BLOCK, f"'{url[:200]}' is not a plain http or https address.")
        return None if self._trusts(parts.hostname) else parts.hostname

    def is_approved(self, tool: str) -> bool:
        return any(fnmatchcase(tool, pattern) for pattern in self.approved_tools)

    def _trusts(self, host: str) -> bool:
        host = host.lower().rstrip(".").removeprefix("*.")
        domains = (domain.lower().rstrip(".").removeprefix("*.") for domain in self.trusted_domains)
        return any(host == domain or host.endswith(f".{domain}") for domain in domains)

    def _is_linked_to_secret(self, real: Path) -> bool:
        return os.path.isfile(real) and real.stat().st_nlink > 1 and real in (self.secrets() or ())  # noqa: PTH113


def _is_secret_name(name: str) -> bool:
    name = name.lower().partition(":")[0].rstrip(". ")  # Windows reads `.env.` and `.env::$DATA` as `.env`.
    is_known = name.startswith((".", "_", "id_", "cred", "hobg")) or name.endswith(_ENDINGS)
    return is_known and not name.endswith(_PUBLIC_ENDINGS) and any(fnmatchcase(name, one) for one in _SECRET_NAMES)


_ENDINGS = tuple(pattern[1:] for pattern in _SECRET_NAMES if pattern.startswith("*"))


def _entries(root: Path, protected: set[str]) -> Iterator[os.DirEntry[str]]:
    folders = [str(root)]
    while folders:
        try:
            entries = list(os.scandir(folders.pop()))
        except OSError:
            continue
        for entry in entries:
            yield entry
            is_closed = entry.name in GENERATED_FOLDERS or _is_secret_name(entry.name) or entry.path in protected
            if entry.is_dir(follow_symlinks=False) and not is_closed:
                folders.append(entry.path)
