"""The proxy and certificate settings that every outgoing client obeys. It is here so that bridges can use it too."""
