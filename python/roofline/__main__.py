"""The `roofline` command."""

import sys

from roofline import _native


def main() -> int:
    """Runs the command on this process's arguments, and returns its exit status."""
    return _native.run_command(["roofline", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
