"""This package turns the images of a conversation into tokens, for a model that sees."""
