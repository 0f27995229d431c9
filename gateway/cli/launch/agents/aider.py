"""This module points aider at Hobgate's Chat Completions."""

import json

from adapters.request import Json
from gateway.cli.launch.agents.base import Agent, Setup, Target, output_limit
from gateway.cli.launch.models import Model

_KEY_VARIABLE = "HOBGATE_API_KEY"


def set_up(target: Target) -> Setup:
    base_url = f"{target.url}/v1"
    metadata = {_name(model): _describe(model) for model in (target.model, target.small_model)}
    # aider adds the parameters under this name to every model's requests. It reads YAML, of which JSON is a subset.
    parameters = {"api_base": base_url, "extra_headers": dict(target.headers)}
    settings = [{"name": "aider/extra_params", "extra_params": parameters}]
    metadata_file = target.launch_folder / "metadata.json"
    settings_file = target.launch_folder / "settings.yml"
    # A project's .env beats the environment, and often has an OpenAI key. This file is read after it.
    env_file = target.launch_folder / "variables.env"
    return Setup(
        key_variables=(_KEY_VARIABLE, "OPENAI_API_KEY"),
        variables={"OPENAI_API_BASE": base_url, "LITELLM_LOCAL_MODEL_COST_MAP": "True"},
        arguments=[
            *("--model", _name(target.model)),
            *("--editor-model", _name(target.model)),
            *("--weak-model", _name(target.small_model)),
            *("--model-metadata-file", str(metadata_file)),
            *("--model-settings-file", str(settings_file)),
            *("--env-file", str(env_file)),
            *("--no-analytics", "--no-check-update"),
        ],
        files={
            metadata_file: json.dumps(metadata, indent=2),
            settings_file: json.dumps(settings, indent=2),
            env_file: f"OPENAI_API_KEY=${{{_KEY_VARIABLE}}}\n",
        },
    )


def _name(model: Model) -> str:
    return f"openai/{model.name}"


def _describe(model: Model) -> Json:
    description: Json = {"litellm_provider": "openai", "mode": "chat"}
    if model.context_length:
        description["max_input_tokens"] = model.context_length
        description["max_output_tokens"] = output_limit(model.context_length)
    return description


AGENT = Agent("aider", "aider", "uv tool install --python 3.12 aider-chat", 800, set_up)
