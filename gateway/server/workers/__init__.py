"""`--workers N`: more processes on the server's socket, which leave all that is shared to the first."""
