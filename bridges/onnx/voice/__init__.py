"""This package turns text into speech with a Piper voice."""
