"""The first page, the figures' contents, and what is printed."""

import io
import re

import numpy as np
import pypdfium2
import pytest
from playwright.sync_api import expect

from .browsing import is_seen


@pytest.fixture
def page(tab):
    return tab


def test_the_contents_lead_to_their_sections(page, visit):
    for number in 3, 2:
        page.goto("about:blank")
        visit("figures")
        page.locator("#view-figures .contents a").nth(number - 1).click()
        page.wait_for_function(
            "[...document.images].every(image => image.complete ||"
            " Math.abs(image.getBoundingClientRect().top) > innerHeight)"
        )
        assert is_seen(page, f"#figures-{number}")


def test_only_the_claims_of_what_was_run_are_shown(page, visit, run):
    visit("")
    assert page.locator("#view-summary h2").first.inner_text() == "What was run"
    assert page.locator("[id^=claims-]").count() == 2
    visit("", run / "resnet18")
    assert "claim" not in page.inner_text("#view-summary")


def test_a_claim_has_its_rule_and_leads_to_its_figure_and_units(page, visit):
    visit("claims-1")
    row = page.locator("#claims-1 tr", has_text="unit 118 at b = 0")
    assert "Rule: the same as the paper's" in row.inner_text()
    row.locator("a", has_text="figure").click()
    expect(page.locator("#figure-blur-figure-2")).to_be_focused()
    assert is_seen(page, "#figure-blur-figure-2 figcaption")
    page.go_back()
    expect(row.locator("a", has_text="figure")).to_be_focused()
    row.locator("a", has_text="conv2:118").click()
    expect(page.locator("#page-name")).to_have_text("conv2:118")


def printed(page):
    """The pages of an A4 PDF, saved as a browser does by default: without backgrounds."""
    return list(pypdfium2.PdfDocument(io.BytesIO(page.pdf(format="A4"))))


def words_of(sheets):
    return re.sub(r"\s", "", "".join(sheet.get_textpage().get_text_range() for sheet in sheets))


def assert_nothing_overlaps_or_is_cut(sheets):
    for sheet in sheets:
        text = sheet.get_textpage()
        left, bottom, right, top = np.transpose(
            [text.get_rect(n) for n in range(text.count_rects())]
        )
        assert right.max() < sheet.get_width() - 30 and bottom.min() > 30
        across = np.minimum(right, right[:, None]) - np.maximum(left, left[:, None])
        up = np.minimum(top, top[:, None]) - np.maximum(bottom, bottom[:, None])
        assert not np.triu((across > 4) & (up > 3), 1).any()


def test_the_first_page_prints_whole(page, visit):
    visit("")
    # As wide as the table of a deep network.
    page.locator(".shares tr").evaluate_all(
        "rows => rows.forEach((row, r) => {"
        " for (let n = 0; n < 20; n++) row.insertCell().append(`cell-${r}-${n}`) })"
    )
    sheets = printed(page)
    for words in "conv2,size31:laxunits", "Thisrulewascalibrated", "cell-1-19", "Madebyalexnet-np":
        assert words in words_of(sheets)
    assert_nothing_overlaps_or_is_cut(sheets)
    assert not page.is_visible("#claims-1 table")  # the folds are as they were


def test_a_units_page_prints_whole_and_in_colour(page, visit):
    visit("conv2:118")
    page.wait_for_selector(".plot")
    sheets = printed(page)
    assert len(sheets) > 1 and words_of(sheets).count("Colourscale") == 3
    assert "Allmeasures" in words_of(sheets) and "Storedas" not in words_of(sheets)
    assert_nothing_overlaps_or_is_cut(sheets)
    # The maps are all red, so only their colour scale has this blue.
    pixels = np.asarray(sheets[0].render(scale=2).to_pil().convert("RGB"), int)
    assert (abs(pixels - [141, 176, 215]).max(axis=2) < 8).sum() > 30


def test_a_list_prints_every_row_of_its_page(page, visit):
    visit("atlas?layer=conv2&columns=blur")
    words = words_of(printed(page))
    assert "Layer:conv2" in words and all(f"conv2:{unit}" in words for unit in range(100))
