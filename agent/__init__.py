"""This package is the agent runtime. The model decides what to do, and the runtime checks, runs and records it."""
