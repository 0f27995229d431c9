"""Reads skills out of a Git repository. Nothing is checked out, so no hook, filter or link of its can act."""

import os
import re
import ssl
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from adapters.errors import ErrorCode, GatewayError, invalid_input
from adapters.processes import child_environment, find_program
from agent.skills.format import NAME, read_skill, write_skill
from agent.skills.records import Skill
from bridges.network.certificates import CA_VARIABLES, BundleError, shared_tls_context
from bridges.network.locality import is_loopback
from bridges.network.proxies import find_outside_proxy

_ADDRESS = re.compile(r"(https?|ssh|file)://[^\s@]+|(ssh://)?\w[\w.-]*@\w[\w.:/~-]+|(/|[A-Za-z]:[\\/]).*")
_NETWORK_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "GIT_SSL_CAINFO", "SSL_CERT_FILE", "SSH_AUTH_SOCK")
_MOST_FILES, _MOST_BYTES = 2000, 50_000_000
_SECONDS = 120
Files = dict[str, bytes]


def fetch_skills(
    url: str, alias: str | None, ref: str | None, variables: Mapping[str, str]
) -> tuple[list[tuple[Skill, Files]], dict[str, str]]:
    """The skills with their files, and what is wrong with each that is left out. It blocks."""
    if not (_ADDRESS.fullmatch(url) and url.isprintable()):
        raise invalid_input(
            "`repo_url` must be an https, ssh or file address with no password, or a whole path.", "repo_url"
        )
    if alias is not None and not NAME.fullmatch(alias):
        raise invalid_input("`alias` must be 1 to 64 of a-z, 0-9 and single hyphens.", "alias")
    if ref is not None and not re.fullmatch(r"\w[\w./-]{0,200}", ref):
        raise invalid_input("`ref` must name a branch, a tag or a commit.", "ref")
    commit, files = _files(url, ref or "HEAD", variables)
    homes, skills, problems = [path.parent for path in files if path.name == "SKILL.md"], {}, {}
    for home in homes:
        try:
            found = read_skill(files[home / "SKILL.md"])
            name = found.name if not alias else alias if len(homes) == 1 else f"{alias}-{found.name}"
            if name in skills or not NAME.fullmatch(name):
                raise ValueError(f"the name '{name}' is taken or too long")
        except ValueError as error:
            problems[str(home / "SKILL.md")] = str(error)
            continue
        own = {str(path.relative_to(home)): data for path, data in files.items() if path.is_relative_to(home)}
        own |= {"SKILL.md": write_skill(found._replace(name=name)).encode()} if alias else {}
        path = f"installed/{name}/SKILL.md"
        skills[name] = (
            Skill(name=name, description=found.description, repo_url=url, path=path, ref=ref, commit=commit),
            own,
        )
    if not skills:
        causes = "".join(f" {path}: {cause}." for path, cause in list(problems.items())[:5])
        raise invalid_input(f"The repository has no valid SKILL.md.{causes}", "repo_url")
    return list(skills.values()), problems


def _files(url: str, ref: str, variables: Mapping[str, str]) -> tuple[str, dict[PurePosixPath, bytes]]:
    """The commit, and the plain files beneath each folder that has a SKILL.md."""
    program = find_program("git")
    if not program:
        raise invalid_input("Installing a skill needs Git. Install it, and restart Hobgate.")
    environment = child_environment(variables, also=_NETWORK_VARIABLES)
    environment |= {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "http:https:ssh:file"}
    environment |= _proxy_variables(url, variables)
    with tempfile.TemporaryDirectory(prefix="hobgate-", ignore_cleanup_errors=True) as folder:

        def git(*arguments: str) -> bytes:
            command = [program, "-c", f"core.hooksPath={os.devnull}", "--git-dir", folder, *arguments]
            try:
                return subprocess.run(
                    command, env=environment, input=b"", capture_output=True, timeout=_SECONDS, check=True
                ).stdout
            except subprocess.TimeoutExpired:
                raise GatewayError(ErrorCode.TIMEOUT, f"Git did not end within {_SECONDS} s.") from None
            except subprocess.CalledProcessError as error:
                cause = error.stderr.decode(errors="replace").strip().partition("\n")[0][:300]
                raise invalid_input(f"The repository cannot be read. Git says: {cause}", "repo_url") from None

        git("init", "--bare", "--template=")
        if url.startswith("https:") and any(map(variables.get, CA_VARIABLES)):
            own_bundle = git("config", "--default=", "--get", "http.sslCAInfo").strip()
            if not own_bundle and "GIT_SSL_CAINFO" not in environment:
                environment["GIT_SSL_CAINFO"] = _write_authorities(Path(folder, "authorities.pem"), variables)
        git("fetch", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", url, ref)
        listing = git("ls-tree", "-rlz", "FETCH_HEAD").decode(errors="replace")
        blobs = {
            PurePosixPath(n): (blob, int(size))
            for blob, size, n in re.findall(r"(?:^|\0)100\d+ blob (\w+) +(\d+)\t([^\0]+)", listing)
        }
        homes = {path.parent for path in blobs if path.name == "SKILL.md"}
        wanted = {path: blob for path, blob in blobs.items() if homes & set(path.parents) and _is_plain(path)}
        if len(wanted) > _MOST_FILES or sum(size for _, size in wanted.values()) > _MOST_BYTES:
            raise invalid_input(
                f"Its skills are over the limit of {_MOST_FILES} files or {_MOST_BYTES // 10**6} MB.", "repo_url"
            )
        commit = git("rev-parse", "FETCH_HEAD^{commit}").decode().strip()
        return commit, {path: git("cat-file", "blob", blob) for path, (blob, _) in wanted.items()}


def _proxy_variables(url: str, variables: Mapping[str, str]) -> dict[str, str]:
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


def _write_authorities(file: Path, variables: Mapping[str, str]) -> str:
    """Write every trusted authority to one file, since Git takes only one. Return its path."""
    try:
        authorities = shared_tls_context(variables).get_ca_certs(binary_form=True)
    except BundleError as error:
        raise GatewayError(ErrorCode.FILE_NOT_FOUND, str(error)) from None
    file.write_text("".join(map(ssl.DER_cert_to_PEM_cert, authorities)), "ascii")
    return str(file)


def _is_plain(path: PurePosixPath) -> bool:
    return not path.is_absolute() and not any(
        p.lower().rstrip(". ") in ("", ".git") or set(p) & set("\\:") for p in path.parts
    )
