"""This package carries HTTP to providers. It holds the clients, the framing of streams, and the mapping of failures."""
