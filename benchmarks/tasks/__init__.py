"""How often the agent gets everyday tasks right."""
