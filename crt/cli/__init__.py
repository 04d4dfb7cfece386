"""The ``crt`` command."""

import re
import sys
import warnings
from collections.abc import Sequence

from crt.cli.arguments import parse
from crt.cli.pictures import run_demo, run_render
from crt.cli.reports import run_bench, run_info

_COMMANDS = {"render": run_render, "demo": run_demo, "info": run_info, "bench": run_bench}
_INTERRUPTED = 130
# A reader's advice names Python's keywords, as in "pass columns='x y z'".
_KEYWORD = re.compile(r"(?<= )(format|topology|columns)=(?=[',;. ]|$)")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status.

    Parameters
    ----------
    argv : sequence of str, optional
        The arguments after the program's name; by default, the process's.
    """
    arguments = parse(sys.argv[1:] if argv is None else argv)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_: _say("warning", message)
            _COMMANDS[arguments.command](arguments)
    except OSError as error:
        _say("error", f"{error.filename}: {error.strerror}" if error.filename else error)
    except (ValueError, TypeError, ImportError, RuntimeError) as error:
        _say("error", error)
    except MemoryError as error:
        _say("error", f"out of memory; try a smaller --size or model. {error}".strip())
    except KeyboardInterrupt:
        print("crt: interrupted", file=sys.stderr)
        return _INTERRUPTED
    else:
        return 0
    return 1


def _say(kind: str, message: object) -> None:
    line = _KEYWORD.sub(r"--\1=", " ".join(str(message).splitlines()))
    print(f"crt: {kind}: {line}", file=sys.stderr)
