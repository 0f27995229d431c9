"""SQL databases: engines, tables and migrations, for SQLite and PostgreSQL."""
