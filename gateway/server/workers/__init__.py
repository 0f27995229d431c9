"""This package implements `--workers N`, which starts more processes on the server's socket.

The first process alone serves whatever needs shared state, and the others forward such requests to it.

Cool-downs, the joining of identical requests, the gauges and the cache's hit counts are each process's own.
"""
