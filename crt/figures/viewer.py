"""`crt.view`. anywidget, and the module that needs it, are loaded by the call."""

from typing import TYPE_CHECKING, Any

from crt.extras import require
from crt.figures.subject import check_options, scene_of
from crt.rendering.render import Subject, check_camera
from crt.scene.cameras.camera import Camera

if TYPE_CHECKING:
    from crt.figures.widget import Viewer

_DEFAULT_WIDTH = 640


def view(scene: Subject, camera: Camera | None = None, **options: Any) -> Viewer:
    """A notebook widget in which to find a viewpoint. Needs the ``view`` extra.

    Drag to orbit, scroll to zoom, shift-drag to pan, and double-click to return to the start. It
    shows a quick preview while the view moves, and then refines it. It opens no port.

    Parameters
    ----------
    scene, camera
        As in `render`.
    **options
        Those of `render`, except `region` and `progress`. By default it is 640 pixels wide.

    Returns
    -------
    Viewer
        Its ``camera`` is the current view, whose ``repr`` can be pasted into a script. Its
        ``image`` is the finished picture of that view.
    """
    require("anywidget", "view")
    from crt.figures.widget import Viewer

    for name in "region", "progress":
        if options.get(name):
            raise TypeError(f"crt.view does not take {name}, as it shows the whole view as it goes")
    scene = scene_of(scene, options)
    camera = Camera.fit(scene) if camera is None else check_camera(camera)
    camera._refuse_listed_rays("cannot move")
    width, height = options.pop("width", None), options.pop("height", None)
    if width is None and height is None:
        width = _DEFAULT_WIDTH
    check_options(scene, camera._settled(width, height, scene.up), options)
    return Viewer(scene, camera, camera._size(width, height), options)
