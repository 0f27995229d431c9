"""What each request cost, and where it went: usage, the request log, metrics and traces."""
