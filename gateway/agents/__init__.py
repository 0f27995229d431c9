"""This package hosts the `agent` package: it gives the agent its models, tools and stores, and runs it as jobs."""
