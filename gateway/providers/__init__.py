"""Providers: a row of data each, joined with the user's settings."""
