"""This module reads skills out of a Git repository.

Nothing is checked out, so none of the repository's hooks, filters or links can act.
"""

import os
import re
import ssl
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import urlsplit

from adapters.errors import ErrorCode, GatewayError, invalid_input
from adapters.processes import child_environment, find_program
from agent.skills.format import SKILL_NAME_PATTERN, read_skill, write_skill
from agent.skills.records import Skill
from bridges.network.certificates import CA_VARIABLES, BundleError, shared_tls_context
from bridges.network.locality import is_loopback
from bridges.network.proxies import find_outside_proxy

MAX_FILES = 2000
MAX_TOTAL_BYTES = 50_000_000
MAX_GIT_SECONDS = 120
MAX_GIT_ERROR_CHARACTERS = 300
MAX_REPORTED_PROBLEMS = 5
_REPOSITORY_ADDRESS = re.compile(r"(https?|ssh|file)://[^\s@]+|(ssh://)?\w[\w.-]*@\w[\w.:/~-]+|(/|[A-Za-z]:[\\/]).*")
_GIT_REF = re.compile(r"\w[\w./-]{0,200}")
_REGULAR_FILE_ENTRY = re.compile(r"(?:^|\0)100\d+ blob (\w+) +(\d+)\t([^\0]+)")
"""This matches the object id, size and path of a regular file in the output of `git ls-tree -lz`."""
_NETWORK_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "GIT_SSL_CAINFO", "SSL_CERT_FILE", "SSH_AUTH_SOCK")

Files = dict[str, bytes]
"""The content of each file of a skill, by its path in the skill's folder."""


class _Blob(NamedTuple):
    object_id: str
    size: int


@dataclass(frozen=True)
class _Git:
    """This class runs Git on one bare repository, with hooks turned off."""

    program: str
    folder: str
    environment: dict[str, str]

    def run(self, *arguments: str) -> bytes:
        """Run a Git command and return its output. Raise `GatewayError` if it fails or takes too long."""
        command = [self.program, "-c", f"core.hooksPath={os.devnull}", "--git-dir", self.folder, *arguments]
        try:
            completed = subprocess.run(
                command, env=self.environment, input=b"", capture_output=True, timeout=MAX_GIT_SECONDS, check=True
            )
        except subprocess.TimeoutExpired:
            raise GatewayError(ErrorCode.TIMEOUT, f"Git did not end within {MAX_GIT_SECONDS} s.") from None
        except subprocess.CalledProcessError as error:
            first_line = error.stderr.decode(errors="replace").strip().partition("\n")[0]
            message = f"The repository cannot be read. Git says: {first_line[:MAX_GIT_ERROR_CHARACTERS]}"
            raise invalid_input(message, "repo_url") from None
        return completed.stdout


def fetch_skills(
    url: str, alias: str | None, ref: str | None, variables: Mapping[str, str]
) -> tuple[list[tuple[Skill, Files]], dict[str, str]]:
    """Return the repository's valid skills with their files, and the problem with each `SKILL.md` that is not valid.

    This function blocks while Git runs.
    """
    _check_source(url, alias, ref)
    commit, repository_files = _fetch_skill_files(url, ref or "HEAD", variables)
    folders = [path.parent for path in repository_files if path.name == "SKILL.md"]
    skills: dict[str, tuple[Skill, Files]] = {}
    problems: dict[str, str] = {}
    for folder in folders:
        try:
            skill_file = read_skill(repository_files[folder / "SKILL.md"])
            name = _apply_alias(skill_file.name, alias, is_only_skill=len(folders) == 1)
            if name in skills or not SKILL_NAME_PATTERN.fullmatch(name):
                raise ValueError(f"the name '{name}' is taken or too long")
        except ValueError as error:
            problems[str(folder / "SKILL.md")] = str(error)
            continue
        files = _select_files_in(folder, repository_files)
        if alias:
            files["SKILL.md"] = write_skill(skill_file._replace(name=name)).encode()
        path = f"installed/{name}/SKILL.md"
        skill = Skill(name=name, description=skill_file.description, repo_url=url, path=path, ref=ref, commit=commit)
        skills[name] = (skill, files)
    if not skills:
        first_problems = list(problems.items())[:MAX_REPORTED_PROBLEMS]
        causes = "".join(f" {path}: {cause}." for path, cause in first_problems)
        raise invalid_input(f"The repository has no valid SKILL.md.{causes}", "repo_url")
    return list(skills.values()), problems


def _check_source(url: str, alias: str | None, ref: str | None) -> None:
    """Raise `GatewayError` if the address, the alias or the ref is not well formed."""
    if not (_REPOSITORY_ADDRESS.fullmatch(url) and url.isprintable()):
        message = "`repo_url` must be an https, ssh or file address with no password, or a whole path."
        raise invalid_input(message, "repo_url")
    if alias is not None and not SKILL_NAME_PATTERN.fullmatch(alias):
        raise invalid_input("`alias` must be 1 to 64 of a-z, 0-9 and single hyphens.", "alias")
    if ref is not None and not _GIT_REF.fullmatch(ref):
        raise invalid_input("`ref` must name a branch, a tag or a commit.", "ref")


def _apply_alias(name: str, alias: str | None, *, is_only_skill: bool) -> str:
    """Return the name to install a skill under. An alias renames a lone skill, and is a prefix for several."""
    if not alias:
        return name
    if is_only_skill:
        return alias
    return f"{alias}-{name}"


def _select_files_in(folder: PurePosixPath, files: dict[PurePosixPath, bytes]) -> Files:
    return {str(path.relative_to(folder)): data for path, data in files.items() if path.is_relative_to(folder)}


def _fetch_skill_files(url: str, ref: str, variables: Mapping[str, str]) -> tuple[str, dict[PurePosixPath, bytes]]:
    """Fetch `ref`, and return its commit and the regular files beneath each folder that has a `SKILL.md`."""
    program = find_program("git")
    if not program:
        raise invalid_input("Installing a skill needs Git. Install it, and restart Hobgate.")
    environment = child_environment(variables, also=_NETWORK_VARIABLES)
    environment |= {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "http:https:ssh:file"}
    environment |= _build_proxy_variables(url, variables)
    with tempfile.TemporaryDirectory(prefix="hobgate-", ignore_cleanup_errors=True) as folder:
        git = _Git(program, folder, environment)
        git.run("init", "--bare", "--template=")
        if url.startswith("https:") and any(variables.get(name) for name in CA_VARIABLES):
            _share_authorities(git, variables)
        git.run("fetch", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", url, ref)
        blobs = _list_skill_blobs(git)
        if len(blobs) > MAX_FILES or sum(blob.size for blob in blobs.values()) > MAX_TOTAL_BYTES:
            message = f"Its skills are over the limit of {MAX_FILES} files or {MAX_TOTAL_BYTES // 10**6} MB."
            raise invalid_input(message, "repo_url")
        commit = git.run("rev-parse", "FETCH_HEAD^{commit}").decode().strip()
        return commit, {path: git.run("cat-file", "blob", blob.object_id) for path, blob in blobs.items()}


def _list_skill_blobs(git: _Git) -> dict[PurePosixPath, _Blob]:
    """Return the fetched regular files that are beneath a skill's folder, and whose paths are safe to write."""
    listing = git.run("ls-tree", "-rlz", "FETCH_HEAD").decode(errors="replace")
    blobs = {}
    for object_id, size, name in _REGULAR_FILE_ENTRY.findall(listing):
        blobs[PurePosixPath(name)] = _Blob(object_id, int(size))
    skill_folders = {path.parent for path in blobs if path.name == "SKILL.md"}
    return {path: blob for path, blob in blobs.items() if skill_folders & set(path.parents) and _is_safe_path(path)}


def _build_proxy_variables(url: str, variables: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that make Git use the proxy that Hobgate would."""
    if not url.startswith(("http:", "https:")):
        return {}
    try:
        host = urlsplit(url).hostname or ""
    except ValueError:
        raise invalid_input("`repo_url` has no valid host.", "repo_url") from None
    if is_loopback(host):
        return {"no_proxy": "*", "NO_PROXY": "*"}
    proxy = find_outside_proxy(url, variables)
    return {f"{urlsplit(url).scheme}_proxy": proxy} if proxy else {}


def _share_authorities(git: _Git, variables: Mapping[str, str]) -> None:
    """Make Git trust the certificate authorities that Hobgate does, unless Git has been given a bundle of its own."""
    configured_bundle = git.run("config", "--default=", "--get", "http.sslCAInfo").strip()
    if configured_bundle or "GIT_SSL_CAINFO" in git.environment:
        return
    try:
        authorities = shared_tls_context(variables).get_ca_certs(binary_form=True)
    except BundleError as error:
        raise GatewayError(ErrorCode.FILE_NOT_FOUND, str(error)) from None
    # Git takes only one file, so every authority is written to it.
    bundle = Path(git.folder, "authorities.pem")
    bundle.write_text("".join(map(ssl.DER_cert_to_PEM_cert, authorities)), "ascii")
    git.environment["GIT_SSL_CAINFO"] = str(bundle)


def _is_safe_path(path: PurePosixPath) -> bool:
    """Return whether the path stays inside its folder, and outside any `.git`, on every operating system."""
    return not path.is_absolute() and all(_is_safe_name(part) for part in path.parts)


def _is_safe_name(name: str) -> bool:
    if "\\" in name or ":" in name:
        return False
    # Windows ignores trailing dots and spaces. Without them, `..` is empty.
    return name.lower().rstrip(". ") not in ("", ".git")
