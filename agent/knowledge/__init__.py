"""Search over a workspace's documents."""
