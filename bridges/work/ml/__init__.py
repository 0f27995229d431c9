"""This package trains models on a table. Each step starts from the file, so steps can be called in any order."""
