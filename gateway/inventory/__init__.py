"""What can run here: probes, hardware and the inventory."""
