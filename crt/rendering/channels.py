"""Data images, from the ray through each pixel's centre."""

from typing import Any

from numpy.typing import NDArray

from crt.kernel import engine
from crt.rendering.effort import threads_for
from crt.rendering.regions import crop, whole_tiles
from crt.rendering.settings import COLOR_ONLY, Settings
from crt.scene.scene import Scene

_LENGTHS = ("depth", "distance")


def render_channels(scene: Scene, settings: Settings) -> dict[str, NDArray[Any]]:
    """Every channel asked for but colour."""
    if settings.channels == COLOR_ONLY:
        return {}
    names = [name for name in settings.channels if name != "color"]
    details = ["point" if name == "position" else name for name in names if name not in _LENGTHS]
    left, top, right, bottom = tiles = whole_tiles(settings.region, settings.view)
    threads = threads_for(scene, settings.threads, (right - left) * (bottom - top))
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
