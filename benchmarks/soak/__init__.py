"""Resident memory after failures, hang-ups, stalled clients and oversized replies."""
