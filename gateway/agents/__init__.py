"""The agent runtime, given its model, its stores and its tools."""
