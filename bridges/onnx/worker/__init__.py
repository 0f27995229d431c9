"""This package is the program that runs one model, and answers requests over the line protocol."""
