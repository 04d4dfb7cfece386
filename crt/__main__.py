"""``python -m crt`` is the ``crt`` command."""

from crt.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
