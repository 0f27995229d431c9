"""This package records what each request cost and where it went, as usage, a request log, metrics and traces."""
