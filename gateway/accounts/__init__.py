"""Who may spend, and who did: keys, budgets and usage."""
