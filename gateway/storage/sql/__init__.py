"""This package opens SQL databases, in SQLite or PostgreSQL, and migrates them.

`database` serves the async code of jobs, sessions and evaluations, and `blocking` serves code that runs on a thread.
`schema`, `sqlite` and `postgres` do not import SQLAlchemy, so a server can use them as it starts.
"""
