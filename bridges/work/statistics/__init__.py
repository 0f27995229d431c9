"""This package computes the usual statistics of a table, so that a model need not write code for them."""

MAX_GROUPS = 50
