"""Materials of users' own classes, which shapes carry for a tracer of the user's to interpret."""

from collections.abc import Iterable
from typing import Any


def is_custom(material: object) -> bool:
    """Whether a `Material` is of a user's class that builds on none of crt's own materials."""
    return "_record" not in material.__dict__


class NoColor:
    """Makes `color` None on a custom material that sets none.

    A class attribute of None would not do, as a dataclass would take it for a field's default.
    """

    def __get__(self, material: object, owner: type) -> None:
        if material is None:
            raise AttributeError("color")


def as_given(material: Any) -> Any:
    """The material that the user passed.

    Packing needs a colour and the kernel's parameters, so `styled` swaps a custom material for a
    stand-in that has them. This undoes the swap.
    """
    return material.__dict__.get("_stands_for", material)


def find_custom(primitive_arrays: Iterable[Any]) -> Any:
    """The first custom material on any of the primitives, or None."""
    for primitives in primitive_arrays:
        for array in primitives.prototype or (primitives,):
            for material in array.appearance.materials:
                if is_custom(given := as_given(material)):
                    return given
    return None


def refuse_custom(material: object | None) -> None:
    """Raise for what `find_custom` found, since the kernel could only render it wrongly."""
    if material is not None:
        raise TypeError(
            f"crt cannot render the material {type(material).__name__}, which only your own tracer "
            "understands; in the scene that you render, use one of crt's, such as crt.Diffuse"
        )
