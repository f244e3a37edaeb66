"""The `mpsgen` command. It imports little, so that Ctrl-C is caught from the start."""

import sys


def main() -> None:
    try:
        from mpsgen import cli

        cli.main(prog_name="mpsgen")
    except KeyboardInterrupt:
        print("\ninterrupted", file=sys.stderr)
        sys.exit(130)


if __name__ == "__main__":
    main()
