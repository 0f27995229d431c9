"""This package holds the scorers. Each takes the value of a check and a model's reply, and returns a score."""
