"""The shared vocabulary (request, events, errors) and one adapter for each wire protocol."""
