"""Measurements of Hobgate beside its peers. Not part of the installed package."""
