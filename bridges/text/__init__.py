"""Text handling that the server and the tools' processes share."""
