"""The service: routes, middleware, routing, stores and the command line."""
