"""Finds the shapes whose nearest points the kernel cannot give exactly."""

from collections.abc import Iterable

from crt.kernel.records import ColorSource, PrimitiveKind, TextureRole
from crt.scene.packing.appearance import Appearance
from crt.scene.packing.primitives import PrimitiveArray, scale_and_stretch

_STRETCHABLE = PrimitiveKind.SPHERE, PrimitiveKind.TRIANGLE


def why_no_nearest(primitive_arrays: Iterable[PrimitiveArray]) -> str | None:
    """The first such shape and what to do about it, or None if there is none."""
    prototypes = {}
    for array in primitive_arrays:
        prototypes[id(array.prototype)] = array.prototype
        cuts = array.cut_planes
        if cuts is not None and cuts.uncut_kind == PrimitiveKind.TUBE and not cuts.capped.all():
            return "Tubes that are clipped with cap=False; leave the cap on"
        if _has_cut_outs(array.appearance):
            return "a surface whose opacity is 0 in places; give it an opaque colour"
        if any(inner.kind not in _STRETCHABLE for inner in array.prototype) and _stretches(array):
            return (
                "a cylinder, an arrow, a tube or a clipped sphere that a matrix stretches; scale "
                "it equally along all axes, or use a Mesh"
            )
    return next(filter(None, map(why_no_nearest, prototypes.values())), None)


def _stretches(instances: PrimitiveArray) -> bool:
    return scale_and_stretch(instances.points)[1] > 1e-5


def _has_cut_outs(appearance: Appearance) -> bool:
    """Whether opacity may be 0 on only a part of a primitive."""
    if not appearance.see_through or appearance.color_source == ColorSource.BY_PRIMITIVE:
        return False
    texels = None if appearance.maps is None else appearance.maps.texels[TextureRole.COLOR_MAP]
    return any(getattr(material, "alpha_cutoff", None) for material in appearance.materials) or any(
        colors is not None and colors.shape[-1] == 4 and not colors[..., 3].all()
        for colors in (appearance.colors, texels)
    )
