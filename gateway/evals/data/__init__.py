"""Reads suites and data sets. All of it blocks."""
