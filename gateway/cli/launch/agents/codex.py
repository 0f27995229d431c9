"""This module points Codex at Hobgate's Responses dialect, with settings on its command line."""

import json

from gateway.cli.launch.agents.base import Agent, Setup, Target

_KEY_VARIABLE = "HOBGATE_API_KEY"


def set_up(target: Target) -> Setup:
    settings: dict[str, str | int] = {
        "model_provider": "hobgate",
        "model_providers.hobgate.name": "Hobgate",
        "model_providers.hobgate.base_url": f"{target.url}/v1",
        "model_providers.hobgate.wire_api": "responses",
        "model_providers.hobgate.env_key": _KEY_VARIABLE,
        **{f"model_providers.hobgate.http_headers.{name}": value for name, value in target.headers.items()},
        "model": target.model.name,
        "review_model": target.model.name,
        "memories.extract_model": target.small_model.name,
        "memories.consolidation_model": target.model.name,
        "analytics.enabled": False,
        "feedback.enabled": False,
        "check_for_update_on_startup": False,
    }
    if target.model.context_length:
        settings["model_context_window"] = target.model.context_length
    arguments = []
    for name, value in settings.items():
        # Codex reads each value as TOML, which spells these strings, numbers and booleans as JSON does.
        arguments += ["-c", f"{name}={json.dumps(value, ensure_ascii=False)}"]
    return Setup(key_variables=(_KEY_VARIABLE,), unset=("CODEX_API_KEY",), arguments=arguments)


AGENT = Agent("codex", "Codex", "npm install -g @openai/codex", 10_000, set_up)
