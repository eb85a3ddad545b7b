"""The manual's search, in the built site opened from disk."""

import importlib.util
import sys
from urllib.parse import urlencode

import pytest

from tests.support import ROOT, need, run

pytestmark = pytest.mark.slow
RESULTS = "#search-results ul.search > li"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    for package in "sphinx", "furo", "myst_parser":
        need(importlib.util.find_spec(package), f"{package}, which `make docs` installs")
    folder = tmp_path_factory.mktemp("site")
    run(sys.executable, "-m", "sphinx", "--quiet", ROOT / "docs", folder)
    return folder


def search(page, site, query):
    """The results, as the page of each link with its anchor."""
    page.goto(f"{(site / 'search.html').as_uri()}?{urlencode({'q': query})}")
    page.wait_for_selector("#search-results .search-summary:not(:empty)")
    links = page.locator(f"{RESULTS} > a").evaluate_all(
        "links => links.map(link => link.pathname + link.hash)"
    )
    return [link.removeprefix(f"{site}/") for link in links]


def test_the_right_section_comes_first_with_an_excerpt(site, page):
    for query, section, excerpt in [
        ("size in degrees", "stimuli.html#size-in-degrees-gamma-and-aperture", "degrees"),
        ("strict", "glossary.html#term-strict", "exceeds every response"),
        ("Noise Ceilings", "glossary.html#term-noise-ceiling", "correlation"),
        ("psychopy", "stimuli.html#using-the-files-in-psychopy", "PsychoPy"),
        ("psycho", "stimuli.html#using-the-files-in-psychopy", "PsychoPy"),
        ("how do I submit to SLURM?", "clusters.html#submitting-a-job-to-slurm", "submit"),
        ("--recorded-axes", "neurons.html#file-formats-of-recordings", "--recorded-axes"),
        ("analysis.record", "reference/analysis.html#analysis.record", "stimuli"),
    ]:
        assert search(page, site, query)[0] == section, query
        assert excerpt in page.inner_text(f"{RESULTS} p.context"), query
        assert page.locator(f"{RESULTS} p.context").count() == page.locator(RESULTS).count()
        page.click(f"{RESULTS} > a")
        page.wait_for_selector(":target", state="attached")


def test_the_search_box_finds_the_manual_before_the_reference(site, page):
    page.goto((site / "findings" / "blur.html").as_uri())
    page.fill("input.sidebar-search", "strict")
    page.press("input.sidebar-search", "Enter")
    page.wait_for_selector(RESULTS)
    assert page.input_value("input.sidebar-search") == "strict"
    assert page.inner_text(f"{RESULTS} p.context .highlighted").lower() == "strict"

    found = [link for link in search(page, site, "strict") if not link.startswith("changelog")]
    in_reference = [link.startswith("reference/") for link in found]
    assert any(in_reference) and in_reference == sorted(in_reference)
    assert "Alias for field" not in (site / "reference" / "analysis.html").read_text()


def test_american_spelling_finds_the_same_sections(site, page):
    found = search(page, site, "synthesized color")
    assert found and set(found) == set(search(page, site, "synthesised colour"))


def test_odd_queries_get_a_message_and_stay_text(site, page):
    for query in "", "(*", "strict zyzzyva", "<img src=zyzzyva>":
        assert search(page, site, query) == []
        assert query in page.inner_text("#search-results")
        assert not page.locator("#search-results img").count()
    assert search(page, site, "the")
    assert search(page, site, "constructor __proto__") == []
