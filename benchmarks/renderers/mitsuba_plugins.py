"""Python plugins that put Mitsuba on its fastest known route. Importing registers them.

The variant needs LLVM 19 or newer (Debian: libllvm19); LLVM 15 aborts.
"""

from typing import Any

import drjit as dr
import mitsuba as mi

mi.set_variant("llvm_ad_rgb")


class PerBall(mi.Texture):
    """Reads an attribute of `ellipsoids`; the built-in attribute texture renders them black."""

    def __init__(self, props: Any) -> None:
        super().__init__(props)
        self.attribute = props["name"]

    def eval(self, si: Any, active: Any = True) -> Any:
        return si.shape.eval_attribute_3(self.attribute, si, active)

    def eval_1(self, si: Any, active: Any = True) -> Any:
        return si.shape.eval_attribute_1(self.attribute, si, active)

    def is_spatially_varying(self) -> bool:
        return True


class WhiteSky(mi.SamplingIntegrator):
    """A path tracer for a sky of 1. Without light sampling it is faster than `path`."""

    def __init__(self, props: Any) -> None:
        super().__init__(props)
        self.segments = props["max_depth"]

    @dr.syntax
    def sample(
        self, scene: Any, sampler: Any, ray: Any, medium: Any = None, active: Any = True
    ) -> tuple[Any, Any]:
        ray, active, depth = mi.Ray3f(ray), mi.Bool(active), mi.UInt32(0)
        light, weight, context = mi.Color3f(0), mi.Color3f(1), mi.BSDFContext()
        segments = self.segments
        while dr.hint(active, exclude=[scene, context]):
            si = scene.ray_intersect(ray, mi.RayFlags.Default, depth == 0)
            light += dr.select(si.is_valid(), 0, weight)
            depth += 1
            active &= si.is_valid() & (depth < segments)
            lobe, direction = sampler.next_1d(), sampler.next_2d()
            bounce, tint = si.bsdf().sample(context, si, lobe, direction, active)
            weight *= tint
            ray = si.spawn_ray(si.to_world(bounce.wo))
            active &= dr.max(weight) > 0
        return light, mi.Bool(True)


mi.register_texture("per_ball", PerBall)
mi.register_integrator("white_sky", WhiteSky)
