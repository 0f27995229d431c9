"""This package is the HTTP interface: the application, its middleware and routes, and the web console."""
