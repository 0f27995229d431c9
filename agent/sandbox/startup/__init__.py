"""This package holds the `sitecustomize` module that Python runs at its start under Landlock."""
