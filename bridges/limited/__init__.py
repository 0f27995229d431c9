"""This package is a worker that calls Python functions under limits of processor time and memory."""
