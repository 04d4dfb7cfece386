"""Image textures against a float64 lookup, and as the inputs of Principled."""

import pickle
import tracemalloc

import numpy as np
import PIL.Image
import pytest
from numpy.testing import assert_allclose
from optics import pose, radiance, tilted
from oracle import unit

import crt

pytestmark = pytest.mark.kernel

CORNERS = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], float)
LEVELS = np.random.default_rng(0).integers(256, size=(5, 7, 3), dtype=np.uint8)
FRONT = crt.Camera.orthographic((0, 0, 5), (0, 0, 0), height=1.9)
POINTS = FRONT.rays(40, 40)[0][..., :2]


def square(material, uv=2.3 * CORNERS[:, :2]):
    return crt.Mesh(CORNERS, [(0, 1, 2, 3)], material, uv=uv)


def seen(shape, shading="flat", camera=FRONT, **options):
    return crt.render(
        shape, camera, width=40, height=40, shading=shading, samples=1, **options
    ).linear


def decoded(levels):
    x = levels / 255
    return np.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4)


def bilinear(texels, uv, wrap=("repeat", "repeat")):
    """NumPy's padding stands in for the wrap modes."""
    modes = {"repeat": "wrap", "clamp": "edge", "mirror": "symmetric"}
    height, width = texels.shape[:2]
    texels = np.pad(texels, [(0, 0), (64, 64), (0, 0)], modes[wrap[0]])
    texels = np.pad(texels, [(64, 64), (0, 0), (0, 0)], modes[wrap[1]])
    x, y = uv[..., 0] * width + 63.5, (1 - uv[..., 1]) * height + 63.5
    return sum(
        texels[row, column] * ((1 - abs(x - column)) * (1 - abs(y - row)))[..., None]
        for row in (y.astype(int), y.astype(int) + 1)
        for column in (x.astype(int), x.astype(int) + 1)
    )


@pytest.mark.parametrize("source", [LEVELS, LEVELS / 255, PIL.Image.fromarray(LEVELS)], ids=type)
@pytest.mark.parametrize("wrap", [("repeat", "clamp"), ("clamp", "mirror"), ("mirror", "repeat")])
def test_wrap_transform_and_factor(source, wrap):
    matrix, factor = np.array([(0.8, -0.5, 0.3), (0.4, 1.1, -0.2)]), (1, 0.5, 0.25)
    texture = crt.ImageTexture(source, wrap, factor=factor, transform=matrix)
    expected = bilinear(decoded(LEVELS), 2.3 * POINTS @ matrix[:, :2].T + matrix[:, 2], wrap)
    assert_allclose(seen(square(crt.Diffuse(texture))), expected * factor, atol=3e-5)


def test_every_level_decodes_to_its_light():
    ramp = np.arange(256, dtype=np.uint8)
    shape = square(crt.Diffuse(crt.ImageTexture(ramp[None], "clamp")), (CORNERS[:, :2] + 1) / 2)
    camera = crt.Camera.orthographic((0, 0, 5), (0, 0, 0), height=2 / 256)
    light = crt.render(shape, camera, width=256, height=1, shading="flat", samples=1).linear
    assert_allclose(light[0, :, 0], decoded(ramp), 3e-5, 1e-7)


def test_neighbours_with_other_formats_or_no_texture_keep_their_own():
    looks = [crt.ImageTexture(LEVELS), crt.ImageTexture(LEVELS[::-1] / 255), "red"]
    strips = [
        crt.Quad((i / 15 - 1, -1, 0), (1 / 15, 0, 0), (0, 2, 0), crt.Diffuse(looks[i % 3]))
        for i in range(30)
    ]
    apart = sum(seen(strips[i::3], background="black") for i in range(3))
    assert_allclose(seen(strips), apart, atol=1e-5)


def test_a_channel_a_second_uv_set_and_colours_by_vertex():
    tint = (CORNERS + 1) / 2
    texture = crt.ImageTexture(LEVELS, channel="g", factor=tint, uv_set=1)
    shape = square(crt.Diffuse(texture), [CORNERS[:, :2], CORNERS[:, 1::-1]])
    grey = bilinear(decoded(LEVELS), POINTS[..., ::-1])[..., 1:2]
    assert_allclose(seen(shape), grey * (np.dstack([POINTS, 0 * grey]) + 1) / 2, atol=3e-5)
    with pytest.raises(ValueError, match="uv_set=1"):
        square(crt.Diffuse(texture))


@pytest.mark.parametrize("dtype", [np.uint8, float])
@pytest.mark.parametrize("shared", [False, True])
def test_maps_give_what_the_same_numbers_do(dtype, shared):
    levels = np.array([[(204, 102, 153)]], np.uint8)
    source = levels if dtype is np.uint8 else levels / 255
    source = crt.ImageTexture(source) if shared else source
    metallic, roughness = (crt.ImageTexture(source, channel=c, factor=0.9) for c in "bg")
    pair = (
        crt.Principled("orange", metallic, roughness, transmission=crt.ImageTexture(source)),
        crt.Principled("orange", 0.6 * 0.9, 0.4 * 0.9, transmission=0.8),
    )
    lit = [
        crt.Scene(crt.Sphere((0, 0, 0), 1, m), crt.PointLight((3, 3, 3), strength=9), 0.5)
        for m in pair
    ]
    assert_allclose(*(seen(scene, "whitted") for scene in lit), 1e-3, 1e-4)


def test_a_checker_may_be_a_number():
    def light(roughness, x):
        ground = crt.Plane((0, 0, 0), (0, 1, 0), crt.Principled(1, 1, roughness))
        scene = crt.Scene(ground, crt.DirectionalLight((0.2, -1, 0)))
        return radiance(scene, np.add(tilted(10), (x, 0, 1)), (x, 0, 1), samples=1)

    for x, roughness in ((1, 0.3), (3, 0.7)):
        assert_allclose(light(crt.Checker(0.3, 0.7, 2), x), light(roughness, x), 1e-4)


@pytest.mark.parametrize(
    ("make", "right", "up"),
    [
        (square, (1, 0, 0), (0, 1, 0)),
        (lambda m: square(m, CORNERS[:, :2] * (-1e-4, 3)), (-1, 0, 0), (0, 1, 0)),
        (lambda m: square(m).transformed(pose(turn=90)), (0, 1, 0), (-1, 0, 0)),
        (lambda m: crt.Instances(square(m), pose(scale=(1, -2, 1))), (1, 0, 0), (0, -1, 0)),
        (lambda m: crt.Sphere((0, 0, 0), 1, m), (1, 0, 0), (0, 1, 0)),
        (lambda m: crt.Cylinders([(0, -1, 0)], [(0, 1, 0)], 1, m), (1, 0, 0), (0, 1, 0)),
    ],
    ids=["mesh", "mirrored uv", "turned", "mirrored instance", "sphere", "cylinder"],
)
def test_a_normal_map_tilts_toward_the_pictures_right_and_top(make, right, up):
    normal = unit((0.3, 0.5, 1))
    bumps = crt.ImageTexture([[(normal + 1) / 2]], factor=0.5)
    scene = crt.Scene(make(crt.Principled(normal_map=bumps)))
    expected = unit(np.array([0.15, 0.25, 1]) @ [right, up, (0, 0, 1)])
    assert_allclose(scene.cast((0, 0, 5), (0, 0, -1)).shading_normal, expected, atol=1e-4)


def test_a_normal_map_is_reversed_from_behind_and_follows_a_planes_picture():
    material = crt.Principled(normal_map=crt.ImageTexture([[(0.7, 0.6, 1)]]))
    scene = crt.Scene(square(material))
    front, back = (scene.cast((0.1, 0, 5 * s), (0, 0, -s)).shading_normal for s in (1, -1))
    assert_allclose(back, -front, atol=1e-6)
    hits = crt.Scene(crt.Plane((0, 0, 0), (0, 1, 0), material)).cast(
        np.add(np.eye(3), (0, 1, 0)), (0, -1, 0)
    )
    gradients = hits.texcoord[[0, 2]] - hits.texcoord[1]  # along x and along z
    x, z = gradients @ (0.4, 0.2)
    assert_allclose(hits.shading_normal[0], unit((x, 1, z)), atol=1e-4)


def test_a_picture_keeps_four_bytes_a_texel_however_many_use_it():
    picture = PIL.Image.new("RGB", (1024, 1024), "red")
    tracemalloc.start()
    first = crt.ImageTexture(picture)
    scene = crt.Scene(
        [square(crt.Plastic(crt.ImageTexture(first, factor=1 / n))) for n in range(1, 9)]
    )
    seen(scene)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 6 << 20 and len(pickle.dumps(scene)) < 5 << 20


@pytest.mark.parametrize(
    "given",
    [
        {"wrap": "tile"},
        {"channel": 4},
        {"channel": "x"},
        {"factor": -1},
        {"uv_set": -1},
        {"transform": np.ones((3, 3))},
    ],
    ids=str,
)
def test_bad_arguments_are_named(given):
    with pytest.raises(ValueError, match=next(iter(given))):
        crt.ImageTexture(LEVELS, **given)
