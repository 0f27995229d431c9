"""Measures models. Samples, a solver and scorers make a bakeoff, an evaluation or a tool self-test."""
