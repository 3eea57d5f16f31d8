"""The `modrl` command. It imports nothing before it can answer Ctrl-C."""

import os
import sys


def main() -> None:
    try:
        from modrl import cli

        cli.main()
    except KeyboardInterrupt as stop:
        sys.exit(getattr(stop, "status", 130))


if __name__ == "__main__":
    if sys.path[0] == os.getcwd():  # `python -m` put it there, and the `modrl` command does not.
        del sys.path[0]
    main()
