"""This package holds the HTTP routes, with one module for each subject. A route's docstring appears in /docs."""
