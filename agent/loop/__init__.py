"""This package is the agent's loop: it asks the model what to do, calls the tools, and recovers from failures."""
