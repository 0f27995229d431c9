"""This benchmark shows how the cost of translating a conversation grows with its length."""
