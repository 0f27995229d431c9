"""This module points opencode at Hobgate's Chat Completions, with a configuration in a variable."""

import json

from adapters.request import Json
from gateway.cli.launch.agents.base import Agent, Setup, Target, output_limit
from gateway.cli.launch.models import Model

_KEY_VARIABLE = "HOBGATE_API_KEY"
_BUILT_IN_AGENTS = ("build", "plan", "general", "explore", "compaction")
_BUILT_IN_SMALL_AGENTS = ("title", "summary")


def set_up(target: Target) -> Setup:
    provider = {
        "name": "Hobgate",
        "npm": "@ai-sdk/openai-compatible",
        "options": {
            "baseURL": f"{target.url}/v1",
            "apiKey": f"{{env:{_KEY_VARIABLE}}}",
            "headers": dict(target.headers),
        },
        "models": {model.name: _describe(model) for model in (target.model, target.small_model)},
    }
    main = {"model": f"hobgate/{target.model.name}"}
    small = {"model": f"hobgate/{target.small_model.name}"}
    config = {
        "provider": {"hobgate": provider},
        "enabled_providers": ["hobgate"],
        "model": main["model"],
        "small_model": small["model"],
        "agent": dict.fromkeys(_BUILT_IN_AGENTS, main) | dict.fromkeys(_BUILT_IN_SMALL_AGENTS, small),
        "share": "disabled",
    }
    variables = {
        "OPENCODE_CONFIG_CONTENT": json.dumps(config),
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",  # They only log in to other providers.
    }
    return Setup(key_variables=(_KEY_VARIABLE,), variables=variables)


def _describe(model: Model) -> Json:
    # Hobgate adapts an image or a PDF for a model that takes none, so opencode need not hold them back.
    description: Json = {"name": model.name, "modalities": {"input": ["text", "image", "pdf"], "output": ["text"]}}
    if model.context_length:
        description["limit"] = {"context": model.context_length, "output": output_limit(model.context_length)}
    return description


AGENT = Agent("opencode", "opencode", "npm install -g opencode-ai", 8_000, set_up)
