"""The `roofline` command."""

import sys

from roofline import _native


def main() -> None:
    """Runs the command on this process's arguments, and ends the process."""
    _native.run_command(["roofline", *sys.argv[1:]])


if __name__ == "__main__":
    main()
