"""What Claude demands of the schemas of tools and answers, at Anthropic and on Bedrock alike."""

import re

from tests.support.strict.refusal import demand

# https://platform.claude.com/docs/en/build-with-claude/structured-outputs#schema-complexity-limits
MAX_STRICT_TOOLS = 20
MAX_OPTIONAL_PARAMETERS = 24
MAX_UNION_PARAMETERS = 16
# pydantic-ai 2.84, `profiles/anthropic.py`: Anthropic's own API allows this from Claude 5.6, with no other limit.
MAX_RAISED_STRICT_TOOLS = 256
# pydantic-ai, `providers/bedrock.py`, and the page above.
UNENFORCEABLE_KEYWORDS = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("maxItems", "contains", "oneOf"),
)


def check_tool_schema(schema):
    """https://platform.claude.com/docs/en/agents-and-tools/tool-use/define-tools, and the API's own messages."""
    demand(schema.get("type") == "object", "input_schema.type: Input should be 'object'")
    has_combinator = schema.keys() & {"oneOf", "allOf", "anyOf"}
    demand(not has_combinator, "input_schema does not support oneOf, allOf, or anyOf at the top level")
    for name in schema.get("properties") or {}:
        is_legal = re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name)
        demand(is_legal, "input_schema.properties: Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'")


def check_strict_subset(schema):
    for node in _nodes(schema, ("$defs", "definitions")):
        if node.get("type") == "object":
            is_closed = node.get("additionalProperties") is False
            demand(is_closed, "For 'object' type, 'additionalProperties' must be explicitly set to false")
        for keyword in UNENFORCEABLE_KEYWORDS:
            demand(keyword not in node, f"The keyword '{keyword}' is not supported")
        demand(node.get("minItems", 0) <= 1, "'minItems' values other than 0 or 1 are not supported")
    _check_references(schema, schema, ("#",), set())


def check_strict_limits(tool_schemas, answer_schemas, *, are_raised):
    """The counts follow no `$ref`, as pydantic-ai's `models/_anthropic_schema_limits.py` observed."""
    demand(len(tool_schemas) <= (MAX_RAISED_STRICT_TOOLS if are_raised else MAX_STRICT_TOOLS), "Too many strict tools")
    if are_raised:
        return
    optional_count = 0
    union_count = 0
    for schema in (*tool_schemas, *answer_schemas):
        for node in _nodes(schema):
            properties = node.get("properties", {})
            optional_count += len(properties.keys() - set(node.get("required", ())))
            union_count += len([value for value in properties.values() if _is_union(value)])
    demand(optional_count <= MAX_OPTIONAL_PARAMETERS, "Schemas contain too many optional parameters")
    demand(union_count <= MAX_UNION_PARAMETERS, "Schemas contain too many parameters with union types")


def _is_union(schema):
    return "anyOf" in schema or isinstance(schema.get("type"), list)


def _nodes(schema, definition_keywords=()):
    if not isinstance(schema, dict):
        return
    yield schema
    children = [schema.get("items"), *schema.get("anyOf", ()), *schema.get("allOf", ())]
    for keyword in ("properties", *definition_keywords):
        children += schema.get(keyword, {}).values()
    for child in children:
        yield from _nodes(child, definition_keywords)


def _check_references(root, schema, open_references, checked):
    for reference in (node["$ref"] for node in _nodes(schema) if "$ref" in node):
        demand(reference not in open_references, "Circular reference detected in schema definitions")
        if reference in checked:
            continue
        target = root
        for step in reference.split("/")[1:]:
            demand(step in target, f"Reference to a definition that does not exist: {reference}")
            target = target[step]
        _check_references(root, target, (*open_references, reference), checked)
        checked.add(reference)
