"""Tool calls and JSON that are valid by construction: each token is chosen under a grammar."""
