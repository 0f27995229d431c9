"""This benchmark measures resident memory after failures, hang-ups, stalled clients and oversized replies.

It fails if the server's memory is not back within 50 MB of its start five seconds after each case. Most cases send 60
prompts of 5 MB. Only Linux with glibc has been measured.
"""
