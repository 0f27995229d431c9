"""Flags beat the environment, which beats the env file, which beats the configuration file."""

import hashlib
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import platformdirs
from msgspec import Meta, Struct

from adapters.variables import BOOLEAN_WORDS, InvalidVariable, from_variables, split_list
from agent.settings import AgentSettings
from gateway.config.files import ConfigError, read_env_file, read_toml
from gateway.config.tables import Table
from gateway.config.variables import Variables

Positive = Annotated[float, Meta(gt=0, le=1e12)]
_TABLES = ("server", "cache", "log", "agent", "mcp", "providers", "profiles", "aliases")
_AGENT_VARIABLES = ("vision_model", "speech_model", "image_model", "skills_dir", "searxng_url")


class ServerSettings(Struct, frozen=True):
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8484
    workspace: str = "."
    allow_remote: bool | tuple[str, ...] = False
    no_pull: bool = False
    no_auth: bool = False
    open: bool = False
    workers: Annotated[int, Meta(ge=1, le=64)] = 1
    node_timeout: Annotated[float, Meta(ge=1, le=3600)] = 15
    allowed_origins: tuple[str, ...] = ()
    allowed_hosts: tuple[str, ...] = ()
    record: str | None = None
    replay: str | None = None
    mask: tuple[str, ...] = ()


class CacheSettings(Struct, frozen=True):
    enabled: bool = True
    ttl_seconds: Positive = 86400
    max_mb: Positive = 500
    sampled: bool = True


class LogSettings(Struct, frozen=True):
    format: Literal["text", "json"] = "text"
    max_requests: Annotated[int, Meta(ge=0, le=1_000_000)] = 10_000
    prompts: bool = False
    otel_endpoint: Annotated[str, Meta(pattern="^https?://")] | None = None


@dataclass(frozen=True, kw_only=True)
class Settings:
    home: Path
    server: ServerSettings
    cache: CacheSettings
    log: LogSettings
    agent: AgentSettings
    config: Table
    """The whole file. Providers, profiles and aliases are read from it by the code that owns them."""
    files: tuple[Path, ...]
    """The settings files that were read."""
    variables: Variables = field(repr=False)

    @property
    def api_key(self) -> str | None:
        return self.variables.get("HOBGATE_API_KEY")

    @property
    def database_url(self) -> str | None:
        url = self.variables.get("HOBGATE_DATABASE_URL")
        return url and re.sub(r"^postgresql\+\w+:", "postgresql:", url)  # SQLAlchemy's spelling names a driver.

    @property
    def redis_url(self) -> str | None:
        url = self.variables.get("HOBGATE_REDIS_URL")
        return url and re.sub("^valkey", "redis", url)

    @property
    def mirror_folder(self) -> Path:
        """Where a node of a cluster keeps its copies of the shared files."""
        return self.home / "cache" / "cluster"

    @property
    def artifacts(self) -> Path:
        return (self.mirror_folder if self.database_url else self.home) / "artifacts"

    @property
    def workspace(self) -> Path:
        return _path(self.server.workspace)

    @property
    def recordings(self) -> Path | None:
        """The folder that is recorded to, or replayed from."""
        return _path(folder) if (folder := self.server.record or self.server.replay) else None

    @cached_property
    def workspace_id(self) -> str:
        """Lets a command tell whether a server has its workspace, without `/health` giving the path away."""
        return hashlib.sha256(os.fsencode(self.workspace.resolve())).hexdigest()[:16]


def load_settings(
    flags: Mapping[str, Any] | None = None,
    *,
    config: Path | None = None,
    env_file: Path | None = None,
    environ: Mapping[str, str] = os.environ,
) -> Settings:
    """`flags` holds the fields of `ServerSettings` that were given on the command line.

    Nothing is read from the working directory: a cloned repository must not open the gate or redirect a key.
    """
    defaults = {
        "HOBGATE_HOME": platformdirs.user_data_dir("hobgate", appauthor=False),
        "HOBGATE_MODELS_DIR": str(platformdirs.user_cache_path("hobgate", appauthor=False) / "models"),
    }
    variables = Variables({"the environment": environ, "the defaults": defaults})
    if env_file := _settings_file(env_file, "HOBGATE_ENV_FILE", ".env", variables):
        layers = {
            "the environment": environ,
            str(env_file): read_env_file(env_file),
            "the defaults": defaults,
        }
        variables = Variables(layers)
    config = _settings_file(config, "HOBGATE_CONFIG", "hobgate.toml", variables)
    root = Table(read_toml(config) if config else {}, str(config))
    root.allow_only(_TABLES)
    overrides = _read_variables(variables)
    server = _server(root.table("server").fields(ServerSettings), overrides["server"], dict(flags or {}))
    agent = root.table("agent").fields(AgentSettings) | overrides["agent"]
    if server.record or server.replay:
        agent["skills"] = "off"  # What one run learns would change the prompts of the next.
    cache = root.table("cache").fields(CacheSettings) | overrides["cache"]
    settings = Settings(
        home=_path(variables["HOBGATE_HOME"]),
        server=server,
        cache=CacheSettings(**cache),
        log=LogSettings(**root.table("log").fields(LogSettings) | overrides["log"]),
        agent=AgentSettings(**agent),
        config=root,
        files=tuple(path for path in (env_file, config) if path),
        variables=variables,
    )
    if not settings.workspace.is_dir():
        raise ConfigError(f"The workspace {settings.workspace} is not a folder.")
    _check_url("HOBGATE_DATABASE_URL", settings.database_url, "postgresql", "postgres")
    _check_url("HOBGATE_REDIS_URL", settings.redis_url, "redis", "rediss", "unix")
    return settings


def make_home(settings: Settings) -> None:
    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ConfigError(f"HOBGATE_HOME ({settings.home}) cannot be made: {error.strerror}.") from error


def _server(*sources: dict[str, Any]) -> ServerSettings:
    """The weakest source comes first."""
    values: dict[str, Any] = {}
    for source in sources:
        if source.get("record") and source.get("replay"):
            raise ConfigError("Hobgate can record or replay, but not both at once.")
        values |= {"record": None, "replay": None} | source if source.keys() & {"record", "replay"} else source
    if values.get("replay"):
        values |= {"allow_remote": False, "no_pull": True}
    for pattern in values.get("mask", ()):
        try:
            re.compile(pattern)
        except re.error as error:
            raise ConfigError(f"The mask '{pattern}' is not a regular expression: {error}.") from None
    return ServerSettings(**values)


def _check_url(name: str, url: str | None, *schemes: str) -> None:
    """The message leaves the address out, since it may hold a password."""
    with suppress(ValueError):
        if url is None or ((parts := urlsplit(url)).scheme in schemes and "://" in url and parts.port != 0):
            return
    raise ConfigError(f"{name} must be an address such as {schemes[0]}://user:password@host:port/name.")


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text)).absolute()  # noqa: PTH111  (the method raises for an unknown user)


def _settings_file(flag: Path | None, variable: str, usual_name: str, variables: Variables) -> Path | None:
    if flag or variable in variables:
        return _path(str(flag or variables[variable]))
    usual = _path(variables["HOBGATE_HOME"]) / usual_name
    return usual if os.path.lexists(usual) else None


def _read_variables(variables: Variables) -> dict[str, dict[str, Any]]:
    """Return the fields that variables set, under the name of the configuration file's table that has them."""
    cache_switches = variables.find_synonyms("PROMPTS_CACHE_ENABLED", "HOBGATE_CACHE_ENABLED")
    cache_names = {"enabled": cache_switches[0]} if cache_switches else {}
    agent_names = {"searxng_url": "SEARXNG_URL"}
    log_names = {"otel_endpoint": "HOBGATE_OTEL_ENDPOINT"}
    try:
        return {
            "server": _read_server_variables(variables),
            "agent": from_variables(AgentSettings, "HOBGATE_", variables, only=_AGENT_VARIABLES, names=agent_names),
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
