"""Sphinx settings for `make docs`. The sources are the repository's Markdown files."""

from qlinreg import __version__

project = "qlinreg"
release = __version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "circuits/README.md", "docs/*.md", "docs/*.ipynb"]
html_theme = "furo"
html_show_copyright = False

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
nb_execution_mode = "force"
nb_execution_raise_on_error = True
nb_execution_timeout = 300

# No default "members": api.md lists each one, so that nothing becomes public by accident.
autodoc_default_options = {"member-order": "bysource"}
autodoc_typehints = "none"
napoleon_use_ivar = True
