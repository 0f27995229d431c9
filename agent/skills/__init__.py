"""This package keeps the skills that a run is given, and learns new ones from finished runs."""
