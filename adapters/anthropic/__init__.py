"""This package speaks Anthropic's Messages protocol, through the `anthropic` SDK."""

PROTOCOL = "anthropic"
BETA_HEADER = "anthropic-beta"
"""This header turns on beta features. A request carries the client's value among its native fields."""
