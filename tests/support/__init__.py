"""What the tests share: the real server as a process, fake providers, and the data beside the checkout."""
