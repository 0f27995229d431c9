"""What the agent learns from its runs, and the skills that it is given."""
