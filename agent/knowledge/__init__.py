"""This package searches a workspace's documents."""
