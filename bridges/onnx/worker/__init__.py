"""Runs one model, and answers chat requests over the line protocol."""
