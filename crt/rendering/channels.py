"""Data images, from the ray through each pixel's centre."""

from typing import Any

from numpy.typing import NDArray

from crt.kernel import engine
from crt.rendering.regions import crop, whole_tiles
from crt.rendering.settings import Settings
from crt.scene.checks.arguments import thread_count
from crt.scene.scene import Scene

_LENGTHS = ("depth", "distance")


def render_channels(scene: Scene, settings: Settings) -> dict[str, NDArray[Any]]:
    """Every channel asked for but colour."""
    names = [name for name in settings.channels if name != "color"]
    if not names:
        return {}
    threads = thread_count(settings.threads)
    details = ["point" if name == "position" else name for name in names if name not in _LENGTHS]
    tiles = whole_tiles(settings.region, settings.view)
    depth, distance, records = engine.cast_view(
        scene._geometry,
        settings.view,
        tiles,
        "depth" in names,
        "distance" in names,
        bool(details),
        threads,
    )
    found = {"depth": depth, "distance": distance}
    if details:
        found |= engine.hit_attributes(scene._geometry, scene._compass, records, details, threads)
        found["position"] = found.get("point")
    return {name: crop(found[name], tiles, settings.region) for name in names}
