"""This package scores documents against a query with a BERT cross-encoder."""
