"""The JSON Schemas that OpenAI takes for a tool or a reply, on either protocol."""

import re

from tests.support.strict.refusal import demand

# openai/types/shared_params/function_definition.py and response_format_json_schema.py
NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
# The rules of strict mode are those of `OpenAIJsonSchemaTransformer` in pydantic-ai's profiles/openai.py, and of
# openai/lib/_pydantic.py.
MAX_STRICT_LEVELS = 10
MAX_STRICT_PROPERTIES = 5000
_NOT_STRICT_KEYWORDS = frozenset(
    "oneOf allOf not if then else dependentRequired dependentSchemas patternProperties unevaluatedProperties "  # noqa: SIM905
    "propertyNames minProperties maxProperties unevaluatedItems contains minContains maxContains uniqueItems".split()
)
_STRICT_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
_TYPE_KEYWORDS = ("type", "$ref", "anyOf", "enum", "const")
_LOOKAROUND = re.compile(r"(?<!\\)\(\?<?[=!]")
_STRICT_REFERENCE = re.compile(r"#|#/(\$defs|definitions)/[^/]+")


def check_parameters(name, schema, *, strict):
    """Check a function's parameters. None and `{}` both stand for a function with no arguments."""
    if not schema:
        return
    subject = f"Invalid schema for function '{name}'"
    check_object_root(subject, schema)
    # https://github.com/langchain-ai/langchainjs/issues/9804
    for keyword in ("oneOf", "anyOf", "allOf", "enum", "not"):
        demand(keyword not in schema, f"{subject}: schema must not have '{keyword}' at the top level.")
    # https://github.com/sigoden/aichat/pull/1049
    for node, _ in _walk(schema):
        demand(not _has_type(node, "array") or "items" in node, f"{subject}: array schema missing items.")
    if strict:
        _check_strict(subject, schema)


def check_object_root(subject, schema):
    # https://github.com/chatanywhere/GPT_API_free/issues/403
    demand(schema.get("type") == "object", f"{subject}: schema must be a JSON Schema of 'type: \"object\"'.")


def check_response_format(name, schema, *, strict):
    demand(NAME.fullmatch(name), "Invalid name of the response format: string does not match pattern.")
    if strict:
        subject = f"Invalid schema for response_format '{name}'"
        check_object_root(subject, schema)
        demand("anyOf" not in schema, f"{subject}: schema must not have 'anyOf' at the top level.")
        _check_strict(subject, schema)


def _check_strict(subject, root):
    property_count = 0
    for node, level in _walk(root):
        demand(any(keyword in node for keyword in _TYPE_KEYWORDS), f"{subject}: schema must have a 'type' key.")
        for keyword in node:
            demand(keyword not in _NOT_STRICT_KEYWORDS, f"{subject}: '{keyword}' is not permitted.")
        demand(node.get("format", "date") in _STRICT_FORMATS, f"{subject}: the format is not valid.")
        demand(not _LOOKAROUND.search(node.get("pattern", "")), f"{subject}: regex lookaround is not supported.")
        if "$ref" in node:
            demand(_STRICT_REFERENCE.fullmatch(node["$ref"]), f"{subject}: a reference must be to a definition.")
            demand(len(node) == 1, f"{subject}: $ref cannot have keywords.")
        if _has_type(node, "array"):
            demand(isinstance(node.get("items"), dict), f"{subject}: array schema missing items.")
        if _has_type(node, "object"):
            properties = node.get("properties", {})
            property_count += len(properties)
            demand(level <= MAX_STRICT_LEVELS, f"{subject}: too many levels of nesting.")
            demand(node.get("additionalProperties") is False, f"{subject}: 'additionalProperties' must be false.")
            is_all_required = set(node.get("required", ())) == set(properties)
            demand(is_all_required, f"{subject}: 'required' must include every key in properties.")
    demand(property_count <= MAX_STRICT_PROPERTIES, f"{subject}: too many properties.")


def _has_type(node, name):
    given = node.get("type")
    return name in given if isinstance(given, list) else name == given


def _walk(root):
    """Yield each schema inside a schema, with the number of objects that it is in, counting itself."""
    pending = [(root, 1)]
    while pending:
        node, level = pending.pop()
        if not isinstance(node, dict):
            continue
        yield node, level
        pending += [(child, level + 1) for child in _values(node.get("properties"))]
        for keyword in ("$defs", "definitions"):
            pending += [(child, 1) for child in _values(node.get(keyword))]
        for keyword in ("anyOf", "oneOf", "allOf", "prefixItems"):
            pending += [(child, level) for child in _values(node.get(keyword))]
        pending += [(node.get("items"), level), (node.get("additionalProperties"), level + 1)]


def _values(children):
    if isinstance(children, dict):
        return children.values()
    return children if isinstance(children, list) else ()
