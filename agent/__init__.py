"""The place of the agent runtime in the layering: above `adapters`, below `gateway`."""
