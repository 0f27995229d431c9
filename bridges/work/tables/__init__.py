"""This package holds the one table loader, and the tools that are built on it."""
