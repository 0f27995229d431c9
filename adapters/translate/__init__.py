"""This package holds the conversions that several protocols need when they write a request or read a reply."""
