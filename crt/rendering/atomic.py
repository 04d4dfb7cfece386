"""Replaces a file all at once, so that a write which fails leaves the old file as it was."""

import errno
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def check_writable(path: Path) -> Path:
    """Raise now if `path` cannot be written. Returns the file that it names, through any links."""
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    if target.exists() and not target.is_file():
        raise IsADirectoryError(f"cannot write {path}: it is not a regular file")
    for place, kind in (target, "file"), (target.parent, "folder"):
        # Renaming over a file ignores the file's permissions, and root ignores all of them.
        if place.exists() and not (os.access(place, os.W_OK) and place.stat().st_mode & 0o222):
            raise PermissionError(errno.EACCES, f"the {kind} is not writable", str(path))
    return target


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and move it there only if all goes well."""
    target = check_writable(path)
    temporary = target.with_name(f".{os.urandom(16).hex()}{path.suffix}")
    with _unwinding_on_termination():
        try:
            yield temporary
            if target.exists():
                with temporary.open("rb+") as file:  # some disks report being full only now
                    os.fsync(file.fileno())
                temporary.chmod(target.stat().st_mode)
            temporary.replace(target)
        except OSError as error:
            if error.filename == str(temporary):
                raise OSError(error.errno, error.strerror, str(path)) from None
            raise
        finally:
            with suppress(OSError):
                temporary.unlink()


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Add `path` to the system's errors from a write, which come without a file name."""
    try:
        yield
    except OSError as error:
        if error.errno and error.filename is None:
            error.filename = str(path)
        raise


@contextmanager
def _unwinding_on_termination() -> Iterator[None]:
    """Let SIGTERM and SIGHUP run the cleanup of the block before they end the process.

    A signal that the program handles or ignores is left alone. Python lets only the main thread
    handle signals.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    owner, received = os.getpid(), []

    def end_process(number: int) -> None:
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    def unwind(number: int, _frame: object) -> None:
        if os.getpid() != owner:  # a forked worker must not remove its parent's file
            end_process(number)
        received.append(number)
        if len(received) == 1:  # a second signal must not interrupt the cleanup
            raise SystemExit(128 + number)

    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    try:
        for number in numbers:
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, unwind)
        yield
    finally:
        for number in numbers:
            if signal.getsignal(number) is unwind:
                signal.signal(number, signal.SIG_DFL)
        if received:
            end_process(received[0])
