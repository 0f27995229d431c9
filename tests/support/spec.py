"""OpenAI's own description of its replies."""

import json
from functools import cache

from jsonschema import Draft202012Validator

from tests.support.needs import shared


def _with_nullable(node):
    """The description is OpenAPI 3.1 but still says `nullable`, which JSON Schema does not know."""
    if isinstance(node, list):
        return [_with_nullable(item) for item in node]
    if not isinstance(node, dict):
        return node
    schema = {key: _with_nullable(value) for key, value in node.items()}
    return {"anyOf": [schema, {"type": "null"}]} if node.get("nullable") is True else schema


@cache
def _components():
    return _with_nullable(json.loads(shared("openai-spec/openapi.json").read_bytes())["components"])


def assert_fits_spec(document, name):
    Draft202012Validator({"$ref": f"#/components/schemas/{name}", "components": _components()}).validate(document)
