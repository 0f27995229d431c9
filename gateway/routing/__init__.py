"""From a model name to the providers that answer to it."""
