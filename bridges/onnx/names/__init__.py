"""This package finds people's names in texts, with a BERT that labels each token."""
