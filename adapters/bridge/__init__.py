"""This package is the server's end of a bridge, which is another process that speaks `bridges.protocol`."""
