"""This package holds clients' keys, and the rights and limits of each."""
