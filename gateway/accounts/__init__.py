"""This package decides who may spend, with keys and budgets, and records who did, as usage."""
