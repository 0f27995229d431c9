"""The HTTP interface: the application, its middleware and routes, and the console."""
