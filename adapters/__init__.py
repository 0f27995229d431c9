"""This package holds the shared vocabulary of requests, events and errors, and one adapter for each wire protocol."""
