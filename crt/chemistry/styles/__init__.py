"""The styles of `Particles.draw`. Each is a function from a `Subject` to a list of shapes."""

from collections.abc import Callable

from crt.chemistry.styles.balls import ball_and_stick, points, spacefill, sticks
from crt.chemistry.styles.cartoon import cartoon
from crt.chemistry.styles.polyhedra import polyhedra
from crt.chemistry.styles.subject import Subject
from crt.chemistry.styles.surface import surface
from crt.scene.shapes.shape import Shape

BUILDERS: dict[str, Callable[[Subject], list[Shape]]] = {
    "ball-and-stick": ball_and_stick,
    "spacefill": spacefill,
    "sticks": sticks,
    "points": points,
    "polyhedra": polyhedra,
    "cartoon": cartoon,
    "surface": surface,
}
# "auto" chooses among the others.
STYLES = ("auto", *BUILDERS)
