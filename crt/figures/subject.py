"""The scene and the options of `render`, checked before a render that is put off until later."""

import inspect
from typing import Any

from crt.rendering.progress import reporter
from crt.rendering.render import Subject, as_scene, render
from crt.rendering.settings import Options, check_settings
from crt.scene.cameras.camera import Camera
from crt.scene.materials.custom import refuse_custom
from crt.scene.scene import Scene


def scene_of(subject: Subject, options: dict[str, Any]) -> Scene:
    """The scene that `render` would make. An option that `render` lacks is a TypeError."""
    inspect.signature(render).bind(subject, **options)
    return as_scene(subject, options.get("up"), options.get("threads"))


def check_options(scene: Scene, camera: Camera, options: dict[str, Any]) -> None:
    """Raise now what `render` would raise later, for a camera whose size is settled."""
    given = {name: options[name] for name in Options._fields if name in options}
    if "color" not in check_settings(camera._view(), **given).channels:
        raise ValueError('channels must include "color", as that is what a figure shows')
    reporter(options.get("progress"))
    refuse_custom(scene._custom_material)
