"""The layers between a resolved name and a backend. Each wraps an adapter and is one."""
