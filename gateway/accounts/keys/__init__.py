"""Clients' keys, and what each may do."""
