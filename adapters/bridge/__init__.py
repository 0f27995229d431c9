"""The server's end of a bridge: a program in another process that speaks `bridges.protocol`."""
