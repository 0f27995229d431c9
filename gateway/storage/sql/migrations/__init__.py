"""This package holds Alembic's revisions, which `gateway.storage.sql.upgrade` runs.

`versions` has those of the main database. `keys`, `usage` and `files` each have those of one `Schema`.
Revisions are numbered from 1, and a schema's `format` must be the number of its newest.
"""
