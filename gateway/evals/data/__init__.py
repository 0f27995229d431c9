"""This package reads suites and data sets. All of its functions block, so the server calls them in threads."""
