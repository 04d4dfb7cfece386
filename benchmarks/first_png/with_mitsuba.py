import sys
from typing import Any

import drjit as dr
import mitsuba as mi


def sphere(center: list[float], radius: float, color: list[float]) -> dict[str, Any]:
    bsdf = {"type": "diffuse", "reflectance": {"type": "rgb", "value": color}}
    return {"type": "sphere", "center": center, "radius": radius, "bsdf": bsdf}


path, threads = sys.argv[1], int(sys.argv[2])
mi.set_variant("scalar_rgb")
dr.set_thread_count(threads)
sensor = {
    "type": "perspective",
    "fov": 40,
    "to_world": mi.ScalarTransform4f().look_at((0, 0, 4), (0, 0, 0), (0, 1, 0)),
    "film": {"type": "hdrfilm", "width": 64, "height": 64, "rfilter": {"type": "box"}},
}
scene = {
    "type": "scene",
    "integrator": {"type": "path", "max_depth": 4},
    "sensor": sensor,
    "sky": {"type": "constant"},
    "red": sphere([-0.5, 0.2, 0], 0.5, [0.8, 0.3, 0.3]),
    "green": sphere([0.6, -0.1, -0.5], 0.7, [0.3, 0.8, 0.3]),
}
mi.util.write_bitmap(path, mi.render(mi.load_dict(scene), spp=16), write_async=False)
