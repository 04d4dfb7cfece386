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

# What shapes inherit is listed once, under Shape and Mesh.
autodoc_default_options = {"members": True, "inherited-members": "Mesh,Shape"}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
# These keep entries that share a description, such as "width, height", together.
napoleon_use_param = False
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_attr_annotations = False
