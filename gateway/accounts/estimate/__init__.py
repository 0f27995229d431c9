"""This package estimates the tokens of a prompt closely enough to hold a key to its limits before a call."""
