"""A Sphinx extension that writes the text of every section as a script, for ``_static/search.js``.

Sphinx's own search finds whole pages, and fetches them for its excerpts. A page that was opened
from disk may not fetch another page, but it may load a script.
"""

import json
from collections.abc import Iterator
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.search.en import SearchEnglish

_GLOSSARY = "glossary"
#: Results come in this order, by the start of a page's name. The manual's other pages have rank 0.
_RANKS = {"reference": 1, "changelog": 2}


def text_of(node: nodes.Node) -> str:
    return " ".join(node.astext().split())


def is_entry(node: nodes.Node) -> bool:
    """Whether a node is a result: a section, a name in the reference, or a term in the glossary."""
    is_term = isinstance(node, nodes.row) and bool(node["ids"])
    return is_term or isinstance(node, nodes.section | addnodes.desc)


def passages(parent: nodes.Element) -> Iterator[str]:
    """The paragraphs, table rows and examples of an entry, without the entries inside it."""
    for node in parent.children:
        if is_entry(node) or isinstance(node, nodes.title | addnodes.desc_signature):
            continue
        if isinstance(node, nodes.row):
            yield " — ".join(filter(None, map(text_of, node.children)))
        elif isinstance(node, nodes.paragraph | nodes.literal_block | nodes.doctest_block):
            yield text_of(node)
        elif isinstance(node, nodes.Element):
            yield from passages(node)


def entries(app: Sphinx, page: str) -> Iterator[dict[str, Any]]:
    for node in app.env.get_doctree(page).findall(is_entry):
        if isinstance(node, addnodes.desc):
            anchors = node[0]["ids"]  # the signature's, which is the full name
            title = "".join(anchors[:1])
        else:
            anchors, title = node["ids"], text_of(node[0])
        text = list(filter(None, passages(node[1] if isinstance(node, nodes.row) else node)))
        if anchors and text:
            yield {
                "page": text_of(app.env.titles[page]),
                "title": title,
                "file": app.builder.get_target_uri(page),
                "anchor": anchors[0],
                "rank": _RANKS.get(page.split("/")[0], 0),
                "passages": text,
            }


def anchor_terms(app: Sphinx, doctree: nodes.document) -> None:
    """Give each row of the glossary an anchor, so that a result can lead to it."""
    if app.env.docname == _GLOSSARY:
        for body in doctree.findall(nodes.tbody):
            for row in body.children:
                row["ids"].append(nodes.make_id(f"term {text_of(row[0])}"))


def write_index(app: Sphinx, error: Exception | None) -> None:
    if error or app.builder.format != "html":
        return
    index = {
        "stopwords": sorted(SearchEnglish.stopwords),
        "entries": [entry for page in sorted(app.env.found_docs) for entry in entries(app, page)],
    }
    (app.outdir / "sections.js").write_text(f"window.manualIndex = {json.dumps(index)};\n")


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", anchor_terms)
    app.connect("build-finished", write_index)
