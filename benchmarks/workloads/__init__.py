"""Every workload by name: `make("weekend")`."""

from collections.abc import Callable
from dataclasses import replace

from benchmarks.description import Workload
from benchmarks.workloads import special, standard, thin, wide


def _by_name(*makers: Callable[..., Workload]) -> dict[str, Callable[..., Workload]]:
    return {maker.__name__: maker for maker in makers}


STANDARD = _by_name(standard.weekend, standard.cornell, standard.particles, standard.mesh)
ACCURACY = _by_name(
    standard.cornell,
    special.glass_under_lamp,
    special.lamp_in_glass,
    special.camera_in_glass,
    special.sunny_sky,
)
WIDE = _by_name(
    wide.clusters,
    wide.protein,
    wide.interior,
    wide.instances,
    wide.point_lights,
    wide.emissive_mesh,
    wide.textures,
    wide.depth_of_field,
    wide.orthographic,
    wide.separate_spheres,
    wide.ten_million,
    thin.streamlines,
    thin.network,
    thin.foliage,
)
CLOUDS = _by_name(special.surface, special.blob)
ALL = STANDARD | ACCURACY | WIDE | CLOUDS
ALL |= _by_name(wide.poster, special.many_instances, special.two_spheres)

_QUICK_GEOMETRY = {
    "particles": {"side": 30},
    "mesh": {"subdivisions": 6},
    "clusters": {"count": 20_000},
    "protein": {"atoms": 5_000},
    "instances": {"count": 100},
    "many_instances": {"count": 2_000},
    "point_lights": {"count": 16},
    "ten_million": {"side": 50},
    "streamlines": {"count": 300},
    "network": {"count": 500},
    "foliage": {"count": 5_000},
    "surface": {"count": 10_000},
    "blob": {"count": 10_000},
}


def make(name: str, quick: bool = False) -> Workload:
    """`quick` gives less geometry and a sixteenth of the pixels, down to 64 a side."""
    if not quick:
        return ALL[name]()
    work = ALL[name](**_QUICK_GEOMETRY.get(name, {}))
    shrink = min(4, work.height // 64)
    return replace(work, width=work.width // shrink, height=work.height // shrink)
