"""The agent runtime. The model decides; this executes, checks, enforces policy and records."""
