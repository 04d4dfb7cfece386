"""The size of a picture in pixels."""

from typing import Any

from crt.scene.checks.arguments import whole

MAX_SIDE = 1 << 16
MAX_PIXELS = 1 << 29
DEFAULT_SIZE = 800, 600

type Size = tuple[int, int]  # width and height
type Region = tuple[int, int, int, int]  # left, top, right and bottom, the last two just outside


def image_size(size: Any) -> Size:
    """Check a `size` argument."""
    try:
        width, height = size
        return _checked_size(width, height)
    except (TypeError, ValueError) as error:
        raise ValueError(f"size must be (width, height), not {size!r:.80}: {error}") from None


def chosen_size(own: Size | None, width: Any, height: Any, usual: Size = DEFAULT_SIZE) -> Size:
    """The size to render at. A missing side follows from the camera's `own` aspect, or `usual`."""
    own_width, own_height = own or usual
    if width is None and height is None:
        return own_width, own_height
    if height is None:
        height = max(round(whole("width", width, 1, MAX_SIDE) * own_height / own_width), 1)
    elif width is None:
        width = max(round(whole("height", height, 1, MAX_SIDE) * own_width / own_height), 1)
    width, height = _checked_size(width, height)
    if own and abs(width * own_height - height * own_width) > max(own) / 2:
        raise ValueError(
            f"width and height must keep the aspect of the camera's {own_width}x{own_height}, "
            f"not {width}x{height}; leave them out, or crop with region="
        )
    return width, height


def _checked_size(width: Any, height: Any) -> Size:
    size = whole("width", width, 1, MAX_SIDE), whole("height", height, 1, MAX_SIDE)
    if size[0] * size[1] > MAX_PIXELS:
        raise ValueError(f"width times height must be at most {MAX_PIXELS:,}, not {size}")
    return size
