"""This package holds the proxy and certificate rules of every outgoing client, in the server and in bridges."""
