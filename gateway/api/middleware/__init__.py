"""This package holds the checks that every HTTP request passes through. Each is plain ASGI, for speed."""
