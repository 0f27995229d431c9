"""This package finds out what can run here: the hardware, the listed models, and which of them answer."""
