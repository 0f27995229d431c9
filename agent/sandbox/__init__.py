"""This package runs a model's code with no network, a clean environment, and only the folders that it needs."""
