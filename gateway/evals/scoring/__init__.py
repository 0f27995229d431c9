"""Scorers: each takes a check's value and an answer, and gives a mark."""
