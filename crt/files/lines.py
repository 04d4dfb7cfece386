"""Reads a text trajectory line by line, and sets each frame's rows aside without parsing them."""

import itertools
from collections import deque
from collections.abc import Generator, Iterator
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from crt.files.rows import CHARACTERS_PER_BLOCK, Block
from crt.files.source import CutShortError

_LINES_PER_BLOCK = 8192
_ROWS_COMPARED = 20


class Rows:
    """The text of a frame's rows. Iterating uses it up, so that memory is freed during parsing."""

    def __init__(self) -> None:
        self.blocks: deque[Block] = deque()

    def __iter__(self) -> Iterator[Block]:
        while self.blocks:
            yield self.blocks.popleft()

    def first_cells(self) -> list[str]:
        """The cells of the first row, or none if there are no rows."""
        return self.blocks[0][1].lstrip().partition("\n")[0].split() if self.blocks else []


class Lines:
    """The lines of a file. `number` is that of the last one taken."""

    def __init__(self, text: TextIO) -> None:
        self.text, self.number = text, 0

    def take(self) -> str:
        """The next line, or an empty string at the end of the file."""
        self.number += 1
        return self.text.readline()

    def take_filled(self) -> str:
        """The next line that is not blank, or an empty string at the end of the file."""
        while (line := self.take()).isspace():
            pass
        return line

    def take_after_frame[T](self, frame: T) -> Generator[T, None, str]:
        """Return the next filled line. If a compressed file is cut there, yield `frame` first."""
        try:
            return self.take_filled()
        except CutShortError:
            yield frame
            raise

    def count_in(self, line: str) -> int:
        """Parse the last line taken, which starts with the number of atoms."""
        words = line.split()
        if not words:
            raise CutShortError("the file is cut short: a frame has no number of atoms")
        if not words[0].isdecimal():
            raise ValueError(
                f"line {self.number}: expected a number of atoms, found {line.strip()[:40]!r}"
            )
        return int(words[0])

    def take_rows(self, count: int, width: int = 0) -> Rows:
        """Take `count` rows of at least `width` cells. Memory follows the file, not `count`."""
        rows, missing, lines = Rows(), count, [""]
        # A row has at least two characters, so reading `missing` of them stops short of the last.
        while missing > 4 * _LINES_PER_BLOCK and (
            block := self.text.read(min(missing, CHARACTERS_PER_BLOCK)) + self.text.readline()
        ):
            rows.blocks.append((self.number + 1, block))
            is_filled = _filled_lines(block)
            self.number += len(is_filled)
            missing -= int(np.count_nonzero(is_filled))
        while missing:
            lines = list(itertools.islice(self.text, min(missing, _LINES_PER_BLOCK)))
            if not lines:
                raise CutShortError(
                    f"the file is cut short: a frame announces {count} atoms and has "
                    f"{count - missing}"
                )
            rows.blocks.append((self.number + 1, "".join(lines)))
            self.number += len(lines)
            missing -= len(lines) - sum(map(str.isspace, lines))
        if count and not lines[-1].endswith("\n") and _ends_early(lines, width):
            raise CutShortError(f"line {self.number} is cut short")
        return rows

    def surplus_row(self, count: int) -> ValueError:
        """The error for a row where the next frame should start."""
        return ValueError(
            f"line {self.number} follows a frame that announces only {count} atoms; "
            "correct the count or remove the line"
        )


def _filled_lines(block: str) -> NDArray[np.bool_]:
    """Whether each line has more than blanks. This is quicker than making a string of each."""
    codes = np.frombuffer(block.encode(), np.uint8)
    starts = np.append(0, np.flatnonzero(codes[:-1] == ord("\n")) + 1)
    if (codes[starts] > ord(" ")).all():
        return np.ones(len(starts), bool)
    return np.asarray(np.maximum.reduceat(codes, starts) > ord(" "))


def _ends_early(lines: list[str], width: int) -> bool:
    """Whether a last line with no line end has too few cells, or fewer decimals than all others."""
    *others, last = [line.split() for line in lines[-_ROWS_COMPARED:] if not line.isspace()]
    if len(last) < max(width, min(map(len, others), default=0)):
        return True
    decimals = {len(row[-1].partition(".")[2]) for row in others}
    return (
        len(others) > 2 and len(decimals) == 1 and len(last[-1].partition(".")[2]) < min(decimals)
    )
