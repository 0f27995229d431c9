"""This package holds the mechanisms that store data. A subject's own queries are in that subject's folder."""
