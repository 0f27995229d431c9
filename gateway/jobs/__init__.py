"""Durable jobs on DBOS, with one shape for every kind: status, events, cancel and result."""
