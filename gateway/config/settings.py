"""This module loads the settings.

Flags beat the environment, which beats the env file, which beats the configuration file.
"""

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import platformdirs
from msgspec import Meta, Struct

from adapters.variables import BOOLEAN_WORDS, InvalidVariable, from_variables, split_list
from agent.settings import AgentSettings
from gateway.config.files import ConfigError, parse_env_file, parse_toml
from gateway.config.privacy import PrivacySettings, read_privacy_settings
from gateway.config.snapshot import SettingsSources, Snapshot
from gateway.config.tables import Table
from gateway.config.variables import Variables

Positive = Annotated[float, Meta(gt=0, le=1e12)]
_TABLES = ("server", "cache", "log", "privacy", "agent", "mcp", "providers", "profiles", "aliases")
AGENT_VARIABLE_KEYS = ("vision_model", "speech_model", "image_model", "skills_dir", "searxng_url")


class ServerSettings(Struct, frozen=True):
    """This struct holds the keys of `[server]`. Each is also set by `HOBGATE_` and its name in capitals."""

    host: str = "127.0.0.1"
    """The server listens on this address."""
    port: Annotated[int, Meta(ge=0, le=65535)] = 8484
    """The server listens on this port."""
    workspace: str = "."
    """The agent works in this folder."""
    allow_remote: bool | tuple[str, ...] = False
    """True lets prompts go to any remote provider, and a list to those prefixes."""
    no_pull: bool = False
    """True skips downloading the default model."""
    no_auth: bool = False
    """True allows listening beyond loopback with no key."""
    open: bool = False
    """True opens the console in a browser."""
    workers: Annotated[int, Meta(ge=1, le=64)] = 1
    """This many processes serve requests."""
    node_timeout: Annotated[float, Meta(ge=1, le=3600)] = 15
    """A cluster takes over the jobs of a node that is silent for this long."""
    allowed_origins: tuple[str, ...] = ()
    """Web pages at these origins may call the server."""
    allowed_hosts: tuple[str, ...] = ()
    """A server with no key also answers to these host names."""
    record: str | None = None
    """Each exchange is written to this folder."""
    replay: str | None = None
    """Requests are answered from this folder alone."""
    mask: tuple[str, ...] = ()
    """Recordings ignore text that matches these patterns, which a variable gives one to a line."""
    keep_alive_seconds: Positive = 10
    """A waiting client gets a keep-alive this often."""


class CacheSettings(Struct, frozen=True):
    """This struct holds the keys of `[cache]`, which controls the cache of replies."""

    enabled: bool = True
    """True answers a repeated request from the cache."""
    ttl_seconds: Positive = 86400
    """A reply is kept this long."""
    max_mb: Positive = 500
    """Past this size, the oldest replies go."""
    sampled: bool = True
    """False caches only requests with a `seed` or temperature 0, and rankings."""


class LogSettings(Struct, frozen=True):
    """This struct holds the keys of `[log]`, which controls the server's log, the log of requests, and traces."""

    format: Literal["text", "json"] = "text"
    """The server logs in this format."""
    max_requests: Annotated[int, Meta(ge=0, le=1_000_000)] = 10_000
    """The request log keeps this many requests."""
    prompts: bool = False
    """True keeps prompts and replies there too."""
    otel_endpoint: Annotated[str, Meta(pattern="^https?://")] | None = None
    """Traces go to this OTLP/HTTP collector, with the `otel` extra."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """This class holds all the settings of one Hobgate, merged from every source."""

    home: Path
    server: ServerSettings
    cache: CacheSettings
    log: LogSettings
    privacy: PrivacySettings
    agent: AgentSettings
    config: Table
    """This is the whole configuration file. The code that owns providers, profiles and aliases reads them from it."""
    files: tuple[Path, ...]
    """This lists the settings files that were read."""
    variables: Variables = field(repr=False)
    sources: SettingsSources = field(repr=False)
    snapshot: Snapshot = field(repr=False)

    @property
    def api_key(self) -> str | None:
        return self.variables.get("HOBGATE_API_KEY")

    @property
    def database_url(self) -> str | None:
        """Return the URL of a cluster's PostgreSQL, without the driver that SQLAlchemy's spelling names."""
        url = self.variables.get("HOBGATE_DATABASE_URL")
        if not url:
            return None
        return re.sub(r"^postgresql\+\w+:", "postgresql:", url)

    @property
    def redis_url(self) -> str | None:
        """Return the URL of a cluster's Valkey or Redis, always with Redis's scheme."""
        url = self.variables.get("HOBGATE_REDIS_URL")
        if not url:
            return None
        return re.sub("^valkey", "redis", url)

    @property
    def env_file(self) -> Path:
        """Return the path of the env file, which need not exist yet."""
        named = self.sources.env_file or self.sources.environ.get("HOBGATE_ENV_FILE")
        return _absolute_path(named) if named else self.home / ".env"

    @property
    def mirror_folder(self) -> Path:
        """Return the folder where a node of a cluster keeps its copies of the shared files."""
        return self.home / "cache" / "cluster"

    @property
    def artifacts(self) -> Path:
        """Return the folder that holds the artifacts of the agent's runs."""
        parent = self.mirror_folder if self.database_url else self.home
        return parent / "artifacts"

    @property
    def workspace(self) -> Path:
        return _absolute_path(self.server.workspace)

    @property
    def recordings(self) -> Path | None:
        """Return the folder that is recorded to or replayed from, if there is one."""
        folder = self.server.record or self.server.replay
        return _absolute_path(folder) if folder else None

    @cached_property
    def workspace_id(self) -> str:
        """Return a digest of the workspace's path.

        It lets a command tell whether a server has the same workspace, without `/health` giving the path away.
        """
        return hashlib.sha256(os.fsencode(self.workspace.resolve())).hexdigest()[:16]


def load_settings(
    flags: Mapping[str, Any] | None = None,
    *,
    config: Path | None = None,
    env_file: Path | None = None,
    environ: Mapping[str, str] = os.environ,
) -> Settings:
    """Read and check the settings, or raise `ConfigError`.

    `flags` holds the fields of `ServerSettings` that were given on the command line, and `hide`.
    Nothing is read from the working directory: a cloned repository must not open the gate or redirect a key.
    """
    config_name = str(config) if config else None
    env_file_name = str(env_file) if env_file else None
    return load_from_sources(SettingsSources(dict(flags or {}), config_name, env_file_name, dict(environ)), Snapshot())


def load_from_sources(sources: SettingsSources, snapshot: Snapshot, running_home: Path | None = None) -> Settings:
    """Load the settings with the files as `snapshot` has them, or raise `ConfigError`.

    A reload passes `running_home`, so that a changed HOBGATE_HOME does not lead to another configuration file.
    """
    variables, env_file = _load_variables(sources, snapshot)
    home = _absolute_path(variables["HOBGATE_HOME"])
    default_config = (running_home or home) / "hobgate.toml"
    config_file = _find_settings_file(sources.config or variables.get("HOBGATE_CONFIG"), default_config, snapshot)
    root = Table(parse_toml(snapshot.read(config_file), config_file) if config_file else {}, str(config_file))
    root.allow_only(_TABLES)
    overrides = _read_variables(variables)
    server_flags = dict(sources.flags)
    privacy = read_privacy_settings(root.table("privacy"), variables, server_flags.pop("hide", None))
    server = _merge_server_settings(root.table("server").fields(ServerSettings), overrides["server"], server_flags)
    agent_fields = root.table("agent").fields(AgentSettings) | overrides["agent"]
    if server.record or server.replay:
        agent_fields["skills"] = "off"  # What one run learns would change the prompts of the next.
    cache_fields = root.table("cache").fields(CacheSettings) | overrides["cache"]
    log_fields = root.table("log").fields(LogSettings) | overrides["log"]
    settings = Settings(
        home=home,
        server=server,
        cache=CacheSettings(**cache_fields),
        log=LogSettings(**log_fields),
        privacy=privacy,
        agent=AgentSettings(**agent_fields),
        config=root,
        files=tuple(path for path in (env_file, config_file) if path),
        variables=variables,
        sources=sources,
        snapshot=snapshot,
    )
    if not settings.workspace.is_dir():
        raise ConfigError(f"The workspace '{settings.workspace}' is not a folder.")
    _check_url("HOBGATE_DATABASE_URL", settings.database_url, "postgresql", "postgres")
    _check_url("HOBGATE_REDIS_URL", settings.redis_url, "redis", "rediss", "unix")
    return settings


def make_home(settings: Settings) -> None:
    """Create the home folder, for its owner alone, if it is missing. Raise `ConfigError` if that fails."""
    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ConfigError(f"HOBGATE_HOME ({settings.home}) cannot be made: {error.strerror}.") from error


def _load_variables(sources: SettingsSources, snapshot: Snapshot) -> tuple[Variables, Path | None]:
    """Return the variables, and the path of the env file if one was read."""
    defaults = {
        "HOBGATE_HOME": platformdirs.user_data_dir("hobgate", appauthor=False),
        "HOBGATE_MODELS_DIR": str(platformdirs.user_cache_path("hobgate", appauthor=False) / "models"),
    }
    variables = Variables({"the environment": sources.environ, "the defaults": defaults})
    default_file = _absolute_path(variables["HOBGATE_HOME"]) / ".env"
    env_file = _find_settings_file(sources.env_file or variables.get("HOBGATE_ENV_FILE"), default_file, snapshot)
    if not env_file:
        return variables, None
    from_file = parse_env_file(snapshot.read(env_file), env_file)
    return Variables({"the environment": sources.environ, str(env_file): from_file, "the defaults": defaults}), env_file


def _find_settings_file(named: str | None, default_path: Path, snapshot: Snapshot) -> Path | None:
    """Return the file that a flag or a variable names, or else the default one if it exists."""
    if named:
        return _absolute_path(named)
    return default_path if snapshot.exists(default_path) else None


def _merge_server_settings(*sources: Mapping[str, Any]) -> ServerSettings:
    """Merge the fields that each source sets, where a later source beats an earlier one."""
    values: dict[str, Any] = {}
    for source in sources:
        if source.get("record") and source.get("replay"):
            raise ConfigError("Hobgate can record or replay, but not both at once.")
        if "record" in source or "replay" in source:
            # The two are one choice, so a source that sets either replaces what weaker sources say of both.
            values.update(record=None, replay=None)
        values.update(source)
    if values.get("replay"):
        values.update(allow_remote=False, no_pull=True)
    for pattern in values.get("mask", ()):
        try:
            re.compile(pattern)
        except re.error as error:
            raise ConfigError(f"The mask '{pattern}' is not a regular expression: {error}.") from None
    return ServerSettings(**values)


def _check_url(variable: str, url: str | None, *schemes: str) -> None:
    """Raise `ConfigError` for a malformed URL. The message leaves the URL out, since it may hold a password."""
    if url is not None and not _is_valid_url(url, schemes):
        raise ConfigError(f"{variable} must be an address such as {schemes[0]}://user:password@host:port/name.")


def _is_valid_url(url: str, schemes: tuple[str, ...]) -> bool:
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return False
    return parts.scheme in schemes and "://" in url and port != 0


def _absolute_path(text: str) -> Path:
    # `Path.expanduser` is not used, since it raises for an unknown user.
    return Path(os.path.expanduser(text)).absolute()  # noqa: PTH111


def _read_variables(variables: Variables) -> dict[str, dict[str, Any]]:
    """Return the fields that variables set, under the name of the configuration file's table that has them."""
    cache_switches = variables.find_synonyms("PROMPTS_CACHE_ENABLED", "HOBGATE_CACHE_ENABLED")
    cache_names = {"enabled": cache_switches[0]} if cache_switches else {}
    agent_names = {"searxng_url": "SEARXNG_URL"}
    log_names = {"otel_endpoint": "HOBGATE_OTEL_ENDPOINT"}
    try:
        return {
            "server": _read_server_variables(variables),
            "agent": from_variables(AgentSettings, "HOBGATE_", variables, only=AGENT_VARIABLE_KEYS, names=agent_names),
            "cache": from_variables(CacheSettings, "HOBGATE_CACHE_", variables, names=cache_names),
            "log": from_variables(LogSettings, "HOBGATE_LOG_", variables, names=log_names),
        }
    except InvalidVariable as error:
        raise variables.error(error.name, error.problem) from error


def _read_server_variables(variables: Variables) -> dict[str, Any]:
    ordinary_fields = set(ServerSettings.__struct_fields__) - {"mask", "allow_remote"}
    values = from_variables(ServerSettings, "HOBGATE_", variables, only=ordinary_fields)
    if "HOBGATE_MASK" in variables:
        # The patterns are one to a line, since a pattern can hold commas and spaces.
        values["mask"] = tuple(line for line in variables["HOBGATE_MASK"].splitlines() if line)
    gate_names = variables.find_synonyms("HOBGATE_ALLOW_REMOTE", "PROMPTEVAL_ALLOW_REMOTE")
    if gate_names:
        values["allow_remote"] = _parse_allow_remote(",".join(variables[name] for name in gate_names))
    return values


def _parse_allow_remote(text: str) -> bool | tuple[str, ...]:
    """Return True if the text opens the gate for all providers, and otherwise the prefixes that it names."""
    words = split_list(text.lower())
    if any(BOOLEAN_WORDS.get(word) for word in words):
        return True
    return tuple(word for word in words if word not in BOOLEAN_WORDS)
