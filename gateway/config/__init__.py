"""Settings, from flags, the environment, an env file and the configuration file."""
