"""Records exchanges as files, and answers from those files alone."""
