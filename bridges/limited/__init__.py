"""A worker that calls Python functions under limits of processor time and memory."""
