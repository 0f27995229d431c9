"""Programs that run in other processes, and the line protocol that they speak."""
