"""This package holds the proxy and certificate rules of every outgoing client, in the server and in bridges.

Git keeps its own authorities if `GIT_SSL_CAINFO` or `http.sslCAInfo` names some. The trace exporter, botocore's search
for credentials and uv follow their own libraries' variables.
"""
