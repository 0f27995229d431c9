"""This package runs the server of a row that has a `command`: it starts on first use, and stops when idle."""
