"""This package holds the programs that run in other processes, and the line protocol that they speak."""
