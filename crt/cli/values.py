"""Parsers for the values of the command line's options."""

import math
import os
import re
from argparse import ArgumentTypeError
from pathlib import Path

from crt.cli.views import AXES, Cut
from crt.scene.cameras.framing import NAMED_VIEWS


def path(text: str) -> Path:
    """Expand ``~`` as saving will, so that the checks see the file that gets written."""
    return Path(os.path.expanduser(text))


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"expected a whole number from 1 up, not {text!r}")
    return int(text)


def size(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d+)\s*[xX\u00d7,]\s*(\d+)", text.strip())
    if not found:
        raise ArgumentTypeError(f"expected WIDTHxHEIGHT, such as 800x600, not {text!r}")
    return count(found[1]), count(found[2])


def numbers(text: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, text.replace(",", " ").split()))
    except ValueError:
        return ()


def limits(text: str) -> tuple[float, ...]:
    ends = numbers(text.replace(":", " "))
    if len(ends) != 2 or not ends[0] <= ends[1]:
        raise ArgumentTypeError(f"expected LOW,HIGH, such as -3.5,0, not {text!r}")
    return ends


def levels(text: str) -> float | tuple[float, ...]:
    given = numbers(text)
    if not given or not all(map(math.isfinite, given)):
        raise ArgumentTypeError(f"expected numbers such as 0.05 or 1,2,3, not {text!r}")
    return given if given[1:] else given[0]


def cuts(text: str) -> list[Cut]:
    planes: list[Cut] = []
    for word in text.lower().replace("corner", "x,y,z").replace(" ", "").split(","):
        found = re.fullmatch(r"([-+]?)([xyz])(?:=(.+))?", word)
        place = numbers(found[3] or "") if found else ()
        if not found or (found[3] and not place) or found[2] in [cut.axis for cut in planes]:
            raise ArgumentTypeError(
                f"expected corner, or different axes such as z, -z or x=1.5,y=0, not {text!r}"
            )
        planes.append(Cut(found[1], found[2], place[0] if place else None))
    return planes


def radius(text: str) -> float | str:
    given = numbers(text)
    return given[0] if len(given) == 1 else text


def repeats(text: str) -> tuple[int, ...]:
    counts = re.split(r"[xX\u00d7,\s]+", text.strip())
    if len(counts) not in (1, 3):
        raise ArgumentTypeError(f"expected one count or three, such as 2,2,1, not {text!r}")
    return tuple(map(count, counts * (3 // len(counts))))


def view(text: str) -> str | tuple[float, ...]:
    if text.lower() in NAMED_VIEWS:
        return text.lower()
    direction = AXES.get(text.lower().lstrip("+")) or numbers(text)
    if len(direction) != 3 or not 0 < math.hypot(*direction) < math.inf:
        raise ArgumentTypeError(
            f"expected {', '.join(NAMED_VIEWS)} or a direction such as 1,-1,0.5, not {text!r}"
        )
    return direction


def color(text: str) -> str | float | tuple[float, ...]:
    given = numbers(text)
    return given[0] if len(given) == 1 else given or text


def scale_bar(text: str) -> tuple[float, str]:
    length, _, caption = text.partition(",")
    if len(given := numbers(length)) != 1 or not 0 < given[0] < math.inf:
        raise ArgumentTypeError(f"expected a length, as in 20 or '20,2 nm', not {text!r}")
    return given[0], (caption or length).strip()
