"""This package is the service: its commands, server, HTTP interface, pipeline, providers and stores."""
