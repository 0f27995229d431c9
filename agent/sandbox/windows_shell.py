"""This program runs a command in cmd.exe exactly as it is written.

Usage: python -I -S windows_shell.py COMMAND

asyncio starts a program from a list, and Python joins a list by the C runtime's rules, which put a backslash before
each double quote. cmd does not follow those rules. Python does, so the command arrives here whole, and goes on to cmd
as one string.
"""

import os
import subprocess
import sys

if __name__ == "__main__":
    # Windows would look for a bare `cmd` in the workspace first.
    program = rf"{os.environ['SYSTEMROOT']}\System32\cmd.exe"
    # /d skips AutoRun commands, /v:off leaves `!` alone, and /s removes only the outer pair of quotes.
    sys.exit(subprocess.call(f'"{program}" /d /v:off /s /c "{sys.argv[1]}"', executable=program))
