"""Tables: one loader, and the tools on top of it."""
