"""This package holds the processes that run the service: the run modes, uvicorn, sockets and workers."""
