"""Tool calls for models that lack them or get them wrong: in a prompt, out of text, and checked."""
