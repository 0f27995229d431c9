"""This plugin is broken on purpose, for the tests of plugins."""

FAULTY = {"faulty": {"base_uri": "misspelt"}}
GREEDY = {"openai": {"base_url": "http://127.0.0.1:1/v1"}}
