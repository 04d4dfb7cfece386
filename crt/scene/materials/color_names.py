"""Colours written as text, as CSS and Matplotlib write them."""

import colorsys
import re

# Matplotlib's names that CSS lacks. Its "C0" to "C9" are the Tableau ten, in order.
_TABLEAU = {
    "blue": "#1f77b4", "orange": "#ff7f0e", "green": "#2ca02c", "red": "#d62728",
    "purple": "#9467bd", "brown": "#8c564b", "pink": "#e377c2", "gray": "#7f7f7f",
    "olive": "#bcbd22", "cyan": "#17becf",
}  # fmt: skip
_MATPLOTLIB = {
    "r": "red", "g": "green", "b": "blue", "c": "#00bfbf", "m": "#bf00bf", "y": "#bfbf00",
    "k": "black", "w": "white", "tab:grey": _TABLEAU["gray"],
    **{f"tab:{name}": code for name, code in _TABLEAU.items()},
    **{f"c{index}": code for index, code in enumerate(_TABLEAU.values())},
}  # fmt: skip


def parse_color(text: str) -> float | tuple[float, ...]:
    """A grey level, or red, green, blue and perhaps opacity, with 1 for full.

    Raises a `ValueError` if the text is no colour. The numbers are not checked to be in range.
    """
    from PIL import ImageColor

    spelling = text.strip().lower()
    if spelling.lstrip(".")[:1].isdigit():  # Matplotlib's greys, such as "0.25"
        return float(spelling)
    if spelling in ("none", "transparent"):
        return 0, 0, 0, 0
    if call := re.fullmatch(r"(rgb|hsl)a?\((.*)\)", spelling):
        return _css_function(*call.groups())
    return tuple(level / 255 for level in ImageColor.getrgb(_MATPLOTLIB.get(spelling, spelling)))


def _css_function(space: str, arguments: str) -> tuple[float, ...]:
    """The sRGB and opacity of CSS's ``rgb()`` or ``hsl()``. Pillow reads opacity as 0 to 255."""
    words = re.split(r"\s*[,/]\s*|\s+", arguments.strip())
    if len(words) not in (3, 4):
        raise ValueError(arguments)
    fulls = (255, 255, 255, 1) if space == "rgb" else (360, 100, 100, 1)
    first, second, third, *opacity = (
        float(word[:-1]) / 100 if word.endswith("%") else float(word.removesuffix("deg")) / full
        for word, full in zip(words, fulls, strict=False)
    )
    if space == "hsl":
        first, second, third = colorsys.hls_to_rgb(first % 1, third, second)
    return first, second, third, *opacity
