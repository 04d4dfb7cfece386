"""The kernel's enumerations, as Python passes them. Each mirrors the `.pxd` enum of its name."""

from enum import IntEnum

Kind = IntEnum("Kind", "NODE SPHERE TRIANGLE CAPSULE CONE INSTANCE GROUND", start=0)
Coloring = IntEnum("Coloring", "BY_ELEMENT BY_VERTEX BY_HALF CHECKER IMAGE", start=0)
Finish = IntEnum("Finish", "DIFFUSE PLASTIC METAL GLASS EMISSIVE PHONG", start=0)
LampKind = IntEnum("LampKind", "BULB BALL FACET ROD", start=0)
Shading = IntEnum("Shading", "MASK FLAT NORMAL WHITTED AO PATH", start=0)
ToneMap = IntEnum("ToneMap", "SRGB LINEAR FILMIC", start=0)
