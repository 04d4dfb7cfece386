# The engine, as every kernel presents it. What it reads from the layers above is `Any` here.
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import disjoint_base

from crt.values.classes import Vec3

type _Floats = NDArray[np.float32]
type _Reals = NDArray[np.floating[Any]]
type _HitRecords = tuple[_Floats, NDArray[np.uint32]]
type _Region = tuple[int, int, int, int]

MAX_SAMPLES_PER_PASS: int
NOISE_BLOCK_SIZE: int
TILE_SIZE: int
VOLUME_BRICK_SIDE: int
MAX_SCENE_VOLUMES: int
LENS_GUESS_COUNT: int

@disjoint_base
class Scratch:
    def __new__(cls, threads: int, size: int) -> Self: ...

@disjoint_base
class MeshTopology: ...

@disjoint_base
class Welder: ...

@disjoint_base
class Geometry:
    def __new__(
        cls,
        primitive_arrays: Iterable[Any],
        object_ids: Iterable[int],
        threads: int,
        build: bool = True,
        bvhs: dict[Any, Geometry] | None = None,
        is_prototype: bool = False,
        volume_bounds: NDArray[np.float64] | None = None,
    ) -> Self: ...
    @property
    def primitive_arrays(self) -> tuple[Any, ...]: ...
    @property
    def prototypes(self) -> list[Geometry | None]: ...
    @property
    def first_lights(self) -> list[int]: ...
    @property
    def slots(self) -> NDArray[np.uint32] | Any: ...  # None where nothing emits
    @property
    def emits(self) -> bool: ...
    @property
    def levels(self) -> int: ...
    @property
    def has_lamps(self) -> bool: ...
    @property
    def sees_through(self) -> bool: ...
    @property
    def huge_arrays(self) -> frozenset[int]: ...
    @property
    def center(self) -> tuple[float, float, float]: ...
    @property
    def scale(self) -> float: ...
    def oriented(self, compass: Any) -> Self: ...
    def support(self, directions: ArrayLike, threads: int) -> NDArray[np.float64]: ...

@disjoint_base
class Renderer:
    def __new__(
        cls,
        geometry: Geometry,
        view: Any,
        environment: Any,
        lights: Any,
        volumes: Iterable[Any],
        compass: Any,
        integrator: Any,
        shadow_catcher: tuple[Vec3, float, _Floats] | None,
    ) -> Self: ...
    def add_samples(
        self,
        means: _Floats,
        errors: _Floats | None,
        active: NDArray[np.uint8 | np.bool_] | None,
        region: _Region,
        taken: int,
        count: int,
        seed: int,
        spread: float,
        threads: int,
        progress: Callable[[float], object] | None,
    ) -> None: ...

def brick_ranges(values: NDArray[Any], threads: int) -> NDArray[np.float32]: ...
def parallel_seconds() -> float: ...
def note_fork() -> None: ...
def copy_within[Array: _Reals](
    array: Array, low: float, high: float, threads: int
) -> Array | None: ...
def linear_colors(
    array: NDArray[Any], encoded: bool, high: float, threads: int
) -> tuple[_Floats, bool, bool] | None: ...
def extract_isosurface(
    values: NDArray[Any],
    level: float,
    steps: NDArray[np.float64],
    origin: NDArray[np.float64],
    cases: NDArray[np.uint8],
    *,
    closed: bool,
    with_coordinates: bool,
    limit: int,
    threads: int,
) -> tuple[NDArray[np.float64], NDArray[np.int32], _Floats, NDArray[np.float64] | None]: ...
def neighbor_distances(
    points: _Reals, rows: Sequence[int], center: ArrayLike, size: float, threads: int
) -> NDArray[np.float64]: ...

# Which of the results of these two are arrays depends on their flags.
def plain_shape(first: object, second: object) -> tuple[int, ...] | None: ...
def cast_rays(
    geometry: Geometry,
    shape: tuple[int, ...],
    origins: _Reals,
    directions: _Reals,
    t_min: _Reals | None,
    t_max: _Reals | None,
    guarded: bool,
    any_hit: bool,
    threads: int,
) -> Any: ...
def camera_directions(view: Any, threads: int) -> NDArray[np.float32]: ...
def cast_view(
    geometry: Geometry,
    view: Any,
    region: _Region,
    depth: bool,
    t: bool,
    records: bool,
    threads: int,
) -> tuple[_Floats | Any, _Floats | Any, _HitRecords | Any]: ...
def hit_attributes(
    geometry: Geometry,
    compass: Any,
    recorded: _HitRecords,
    names: Iterable[str],
    threads: int,
    outward: bool = False,
) -> dict[str, NDArray[Any]]: ...
def cast_all(
    geometry: Geometry,
    shape: tuple[int, ...],
    origins: _Reals,
    directions: _Reals,
    t_min: _Reals | None,
    t_max: _Reals | None,
    guarded: bool,
    threads: int,
) -> Any: ...
def measure_at_points(
    geometry: Geometry,
    shape: tuple[int, ...],
    points: _Reals,
    normals: _Reals,
    samples: int,
    seed: int,
    lighting: Any,
    threads: int,
) -> _Floats: ...
def query_points(
    geometry: Geometry,
    shape: tuple[int, ...],
    points: _Reals,
    max_distances: _Reals | None,
    records: bool,
    inside: bool,
    threads: int,
) -> Any: ...
def corner_uv(primitives: Any) -> NDArray[np.float64]: ...
def resolve(
    means: _Floats,
    background: Iterable[float] | None,
    transparent: bool,
    tone_map: int,
    threads: int,
) -> tuple[NDArray[np.uint8], _Floats, _Floats]: ...
def probe_bsdf(
    record: NDArray[np.void],
    color: Iterable[float],
    wo: Iterable[float],
    front: bool,
    randoms: ArrayLike | None = None,
    directions: ArrayLike | None = None,
) -> _Floats: ...
def probe_lights(renderer: Renderer, point: Vec3, randoms: ArrayLike) -> _Floats: ...
def bvh_children(geometry: Geometry) -> tuple[NDArray[np.float32], NDArray[np.int32]]: ...
