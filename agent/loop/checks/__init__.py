"""This package checks a run's answer before the run ends."""
