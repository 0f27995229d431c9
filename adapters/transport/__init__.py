"""HTTP to providers: the client, the framing of streams, and failures in our codes."""
