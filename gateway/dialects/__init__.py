"""A dialect is a protocol that clients speak to Hobgate. Each chat dialect has a folder, and a row in `table.py`."""
