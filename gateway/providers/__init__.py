"""This package describes the providers, each of which is a row of data joined with the user's settings."""
