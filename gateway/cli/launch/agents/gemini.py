"""This module points Gemini CLI at Hobgate's Gemini dialect.

Gemini CLI takes its login, its side models and its telemetry only from a settings file. So it gets a home of its own
inside Hobgate's, with a copy of the user's settings and links to their other files. Its sessions are kept there.
"""

import json
import re
import shutil
from contextlib import suppress
from pathlib import Path

from adapters.request import Json
from gateway.cli.launch.agents.base import Agent, Setup, Target
from gateway.config.files import ConfigError

_SHARED_FILES = ("GEMINI.md", "agents", "commands", "extensions", "policies", "skills", "keybindings.json")
_ASSUMED_CONTEXT_TOKENS = 1_048_576
_COMPRESSED_AT_FRACTION = 0.7
_DEFAULT_THRESHOLD = 0.5
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)

# Gemini CLI expands the variables, so launches on different models can share the one file.
_SETTINGS: Json = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "model": {"compressionThreshold": "${HOBGATE_COMPRESSION_THRESHOLD}"},
    "modelConfigs": {
        "customOverrides": [
            {"match": {"overrideScope": "core"}, "modelConfig": {"model": "${GEMINI_MODEL}"}},
            {"match": {"model": "base"}, "modelConfig": {"model": "${GEMINI_MODEL}"}},
            *(
                {"match": {"model": task}, "modelConfig": {"model": "${HOBGATE_SMALL_MODEL}"}}
                for task in (
                    "classifier",
                    "prompt-completion",
                    "fast-ack-helper",
                    "summarizer-default",
                    "summarizer-shell",
                )
            ),
        ]
    },
}


def set_up(target: Target) -> Setup:
    user_folder = Path(target.environment.get("GEMINI_CLI_HOME") or Path.home(), ".gemini")
    own_folder = target.lasting_folder / ".gemini"
    settings = _merge(_read_settings(user_folder / "settings.json"), _SETTINGS)
    if own_folder != user_folder:  # They are the same in a shell that has run the lines of --print.
        own_folder.mkdir(parents=True, exist_ok=True)
        for name in _SHARED_FILES:
            _share(user_folder / name, own_folder / name)
    trusted_folders = target.environment.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or user_folder / "trustedFolders.json"
    variables = {
        "GOOGLE_GEMINI_BASE_URL": target.url,
        "GEMINI_MODEL": target.model.name,
        "HOBGATE_SMALL_MODEL": target.small_model.name,
        "HOBGATE_COMPRESSION_THRESHOLD": f"{_compression_threshold(target.model.context_length):.6f}",
        "GEMINI_CLI_CUSTOM_HEADERS": ", ".join(f"{name}: {value}" for name, value in target.headers.items()),
        "GEMINI_CLI_HOME": str(target.lasting_folder),
        "GEMINI_CLI_TRUSTED_FOLDERS_PATH": str(trusted_folders),
        "GEMINI_TELEMETRY_ENABLED": "false",
    }
    return Setup(
        key_variables=("GEMINI_API_KEY",),
        variables=variables,
        unset=("GOOGLE_API_KEY", "GOOGLE_GENAI_USE_GCA", "GOOGLE_GENAI_USE_VERTEXAI"),
        files={own_folder / "settings.json": json.dumps(settings, indent=2)},
    )


def _compression_threshold(context_length: int | None) -> float:
    """Return when to compress the history, as a fraction of the context that Gemini CLI assumes for every model."""
    if context_length is None:
        return _DEFAULT_THRESHOLD
    return min(_DEFAULT_THRESHOLD, _COMPRESSED_AT_FRACTION * context_length / _ASSUMED_CONTEXT_TOKENS)


def _read_settings(file: Path) -> Json:
    """Return the user's settings, which are JSON with comments."""
    if not file.exists():
        return {}
    try:
        settings = json.loads(_STRING_OR_COMMENT.sub(r"\1", file.read_text("utf-8-sig")))
    except (OSError, ValueError) as error:
        raise ConfigError(f"{file} cannot be read: {error}.") from error
    if not isinstance(settings, dict):
        raise ConfigError(f"{file} must hold a JSON object.")
    return settings


def _merge(settings: Json, overrides: Json) -> Json:
    merged = dict(settings)
    for name, value in overrides.items():
        if isinstance(value, dict) and isinstance(merged.get(name), dict):
            merged[name] = _merge(merged[name], value)
        else:
            merged[name] = value
    return merged


def _share(original: Path, link: Path) -> None:
    """Link to a file or folder of the user's, or copy it where links need a privilege, as on Windows."""
    if link.is_symlink() or not original.exists():
        return
    with suppress(OSError):
        link.symlink_to(original, target_is_directory=original.is_dir())
        return
    if original.is_dir():
        shutil.copytree(original, link, dirs_exist_ok=True)
    else:
        shutil.copyfile(original, link)


AGENT = Agent("gemini", "Gemini CLI", "npm install -g @google/gemini-cli", 11_000, set_up)
