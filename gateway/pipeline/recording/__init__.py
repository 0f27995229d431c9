"""This package records requests and their replies as files, and answers later requests from those files alone."""
