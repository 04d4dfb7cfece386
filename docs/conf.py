"""Settings for `sphinx-build docs build/manual`."""

import crt

project = "crt"
release = crt.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_title = f"crt {release}"
html_show_copyright = False
default_role = "code"
myst_heading_anchors = 3

# What every shape inherits is listed once, under Shape.
autodoc_default_options = {"members": True, "inherited-members": "Shape"}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True
