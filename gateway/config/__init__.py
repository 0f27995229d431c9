"""This package reads the settings from flags, variables and files, and sets up the log."""
