"""A Sphinx directive, ``.. public:: PACKAGE``, that lists every public name of a package.

So a new name, or a new experiment, joins the reference with no line of its own. One whose docstring
leaves out a parameter fails the build.
"""

import functools
import importlib
import inspect
import re
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from docutils.nodes import Node
from sphinx.application import Sphinx
from sphinx.pycode import ModuleAnalyzer
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective
from sphinx.util.inspect import stringify_signature

from analysis.running.jobs import Job
from analysis.studies.sweep import Sweep

_log = logging.getLogger(__name__)
_UNDERLINES = {1: "-", 2: "~"}
_LONGEST_VALUE = 120


def public_names(module: ModuleType) -> list[str]:
    """Its ``__all__``, or else what it defines. Of a module of figures, only whole figures."""
    if hasattr(module, "__all__"):
        return list(module.__all__)
    own = {
        name: thing
        for name, thing in vars(module).items()
        if callable(thing) and inspect.getmodule(thing) is module and not name.startswith("_")
    }
    if module.__name__.endswith(".figures"):
        return [name for name in own if "Figure" in str(own[name].__annotations__.get("return"))]
    return list(own)


def comment_on(package: str, name: str) -> list[str]:
    """The ``#:`` comment on a constant, from the module that defines it."""
    for module in [loaded for loaded in sys.modules if loaded.startswith(f"{package}.")]:
        if lines := ModuleAnalyzer.for_module(module).find_attr_docs().get(("", name)):
            return lines
    _log.warning(f"{package}.{name} needs a #: comment")
    return []


def entries(module: ModuleType) -> Iterator[str]:
    """A module's part of the reference, as lines of reStructuredText."""
    path, inner = module.__name__, []
    if depth := path.count("."):
        yield from (path, _UNDERLINES[depth] * len(path), "")
    yield from (f".. automodule:: {path}", "")
    things = {name: getattr(module, name) for name in public_names(module)}
    for name in sorted(things, key=lambda name: (not inspect.isfunction(things[name]), name)):
        thing = things[name]
        if inspect.ismodule(thing):
            inner.append(thing)
        elif inspect.isclass(thing):
            # An experiment's other methods serve the runner.
            members = "measure" if issubclass(thing, Job) else ""
            members += ", show, add, notes, analyse" if thing is Sweep else ""
            yield from (f".. autoclass:: {name}", f"   :members: {members}", "")
        elif inspect.isfunction(inspect.unwrap(thing)):
            yield from (f".. autofunction:: {name}", "")
        else:
            yield f".. data:: {name}"
            if len(repr(thing)) < _LONGEST_VALUE:
                yield f"   :value: {thing!r}"
            yield from ("", *(f"   {line}" for line in comment_on(path, name)), "")
    for submodule in inner:
        yield from entries(submodule)


class Public(SphinxDirective):
    required_arguments = 1

    def run(self) -> list[Node]:
        text = "\n".join(entries(importlib.import_module(self.arguments[0])))
        return self.parse_text_to_nodes(text, allow_section_headings=True)


def signature_of(thing: Any) -> inspect.Signature:
    """A study's is that of its ``__init__``, since its ``__new__`` takes anything."""
    if inspect.isclass(thing) and issubclass(thing, Job):
        return inspect.signature(functools.partial(thing.__init__, None))
    return inspect.signature(thing)


def study_signature(app: Sphinx, kind: str, name: str, thing: Any, *_: Any) -> Any:
    if kind == "class" and issubclass(thing, Job):
        return stringify_signature(signature_of(thing), show_annotation=False), None
    return None


def check(app: Sphinx, kind: str, name: str, thing: Any, options: Any, lines: list[str]) -> None:
    """Warn of each parameter that a docstring neither lists nor names in double backquotes."""
    is_error = inspect.isclass(thing) and issubclass(thing, Exception)
    if kind not in ("class", "function", "method") or is_error:
        return
    text = inspect.getdoc(thing) or ""
    if not text:
        _log.warning(f"{name} has no docstring")
    for parameter in signature_of(thing).parameters:
        explained = rf"(?m)^ +(\**\w+, )*\**{parameter}(, \**\w+)*:|``{parameter}``"
        if parameter not in ("self", "cls") and not re.search(explained, text):
            _log.warning(f"the docstring of {name} does not explain {parameter}")


def skip_tuple_field(app: Sphinx, kind: str, name: str, thing: Any, *_: Any) -> bool | None:
    """Leave out a named tuple's fields, which the docstring of its class explains."""
    return True if str(thing.__doc__).startswith("Alias for field number") else None


def setup(app: Sphinx) -> None:
    app.add_directive("public", Public)
    app.connect("autodoc-process-docstring", check)
    app.connect("autodoc-skip-member", skip_tuple_field)
    app.connect("autodoc-process-signature", study_signature)
