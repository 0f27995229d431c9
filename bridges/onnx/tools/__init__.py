"""This package decides whether a model calls tools, and decodes calls that are valid by construction."""
