"""This module points Claude Code at Hobgate's Messages dialect."""

import json

from gateway.cli.launch.agents.base import Agent, Setup, Target, output_limit

_MAIN_MODEL_VARIABLES = (
    "ANTHROPIC_MODEL",
    "ANTHROPIC_DEFAULT_FABLE_MODEL",
    "ANTHROPIC_DEFAULT_OPUS_MODEL",
    "ANTHROPIC_DEFAULT_SONNET_MODEL",
    "CLAUDE_CODE_SUBAGENT_MODEL",
)
_SMALL_MODEL_VARIABLES = ("ANTHROPIC_DEFAULT_HAIKU_MODEL", "ANTHROPIC_SMALL_FAST_MODEL")
_OTHER_SERVICES = (
    "CLAUDE_CODE_USE_ANTHROPIC_AWS",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_MANTLE",
    "CLAUDE_CODE_USE_VERTEX",
)
_SWITCHES = {
    # Claude Code then takes no address, key or service from the `env` of the user's settings.
    "CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_FEEDBACK_SURVEY": "1",
    "DISABLE_TELEMETRY": "1",
    "DISABLE_ERROR_REPORTING": "1",
    # This line at the top of the prompt changes between requests, so a model's server could reuse none of its work.
    "CLAUDE_CODE_ATTRIBUTION_HEADER": "0",
}
_MIN_COMPACT_WINDOW = 100_000
"""Claude Code ignores a smaller window for compaction, and complains of it at every start."""
_MAX_REPLY_RESERVE = 20_000
_COMPACTION_RESERVE = 13_000


def set_up(target: Target) -> Setup:
    variables = {
        "ANTHROPIC_BASE_URL": target.url,
        "ANTHROPIC_CUSTOM_HEADERS": "\n".join(f"{name}: {value}" for name, value in target.headers.items()),
        **dict.fromkeys(_MAIN_MODEL_VARIABLES, target.model.name),
        **dict.fromkeys(_SMALL_MODEL_VARIABLES, target.small_model.name),
        **_SWITCHES,
    }
    context_length = target.model.context_length
    if context_length:
        variables["CLAUDE_CODE_MAX_CONTEXT_TOKENS"] = str(context_length)
        variables["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(output_limit(context_length))
        if context_length >= _MIN_COMPACT_WINDOW:
            variables["CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = str(context_length)
    # For the other variables, the user's settings beat the environment, and only `--settings` beats those.
    settings_file = target.launch_folder / "settings.json"
    return Setup(
        key_variables=("ANTHROPIC_AUTH_TOKEN",),
        variables=variables,
        unset=("ANTHROPIC_API_KEY", "ANTHROPIC_UNIX_SOCKET", "CLAUDE_CODE_OAUTH_TOKEN", *_OTHER_SERVICES),
        arguments=["--settings", str(settings_file)],
        files={settings_file: json.dumps({"env": variables}, indent=2)},
    )


def compacts_at(context_length: int) -> int:
    """Return the context's length, less what Claude Code keeps free. tests/agents checks it."""
    reply_reserve = min(output_limit(context_length), _MAX_REPLY_RESERVE)
    return context_length - reply_reserve - _COMPACTION_RESERVE


AGENT = Agent("claude", "Claude Code", "npm install -g @anthropic-ai/claude-code", 12_000, set_up, compacts_at)
