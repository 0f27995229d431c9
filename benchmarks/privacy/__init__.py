"""This benchmark measures how well and how fast Hobgate finds secrets and personal data."""
