"""Anthropic's Messages protocol, on the `anthropic` SDK."""

PROTOCOL = "anthropic"
BETA_HEADER = "anthropic-beta"
"""A request carries it among its native fields."""
