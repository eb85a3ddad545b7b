"""Sphinx's settings for `make docs`, which fails on any warning."""

import sys
from pathlib import Path

import alexnet_np

sys.path += [str(Path(__file__).parent / folder) for folder in ("reference", "_extensions")]

project, release = "alexnet-np", alexnet_np.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
extensions += ["public_names", "section_search"]  # ours
exclude_patterns = ["**.ipynb_checkpoints", "tutorial-results"]
myst_heading_anchors = 3  # as a forge makes them
smartquotes = False  # or an --option would get a dash

html_theme = "furo"
html_title = f"{project} {release}"
html_copy_source = html_show_copyright = False
templates_path, html_static_path = ["_templates"], ["_static"]

autodoc_member_order = "bysource"
autodoc_typehints = "none"  # many are private aliases, and the docstrings say it in words
# Our sections give no types, so nothing before a colon in "Returns" is one.
napoleon_custom_sections = ["Returns", ("Attributes", "params_style")]
napoleon_use_param = False
toc_object_entries_show_parents = "hide"
