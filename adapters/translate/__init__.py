"""The repairs and conversions that several protocols need when they write a request or read a reply."""
