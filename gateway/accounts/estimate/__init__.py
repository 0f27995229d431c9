"""This package estimates the tokens of a prompt or a reply, closely enough to hold a key to its limits."""
