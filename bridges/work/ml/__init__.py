"""Machine learning on a table. Each step starts from the file, so they can be called in any order."""
