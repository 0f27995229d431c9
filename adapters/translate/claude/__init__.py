"""This package holds what Claude's two protocols, Anthropic's Messages and Bedrock's Converse, have in common."""

MESSAGES_PROTOCOL = "anthropic"
"""A Messages client's native fields are under this name."""
