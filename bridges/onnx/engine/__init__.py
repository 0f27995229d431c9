"""This package computes the logits of the next token, as fast as the model allows."""
