"""This module lets `python -m gateway` run the `hobgate` command."""

from gateway.cli import main

main()
