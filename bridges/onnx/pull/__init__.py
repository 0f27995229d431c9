"""This package downloads a checkpoint, converts it, and publishes the model folder."""
