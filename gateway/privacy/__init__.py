"""This package finds secrets and personal data in requests, replaces them, and puts them back in replies."""
