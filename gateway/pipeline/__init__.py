"""This package holds the layers that every request to a model passes. `build.py` lists them in order."""
