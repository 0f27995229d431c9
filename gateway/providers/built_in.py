"""This module holds the rows of the built-in providers. They are found through an entry point, as a plugin's are."""

import tomllib
from importlib.resources import files

ROWS = tomllib.loads(files(__package__).joinpath("rows.toml").read_text("utf-8"))
