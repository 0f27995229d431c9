"""This package fits the tools that a small model is offered to its task."""
