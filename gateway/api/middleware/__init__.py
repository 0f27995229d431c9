"""Checks on every HTTP request, as pure ASGI."""
