"""This package holds key-value stores whose entries expire, on disk or in Valkey."""
