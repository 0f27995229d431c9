"""This benchmark shows how the cost of translating a conversation grows with its length.

It sends a coding agent's history from each dialect to each protocol, with names and ids that need repair. The aim is
that 1,000 turns take at most 12 times the CPU of 100.
"""
