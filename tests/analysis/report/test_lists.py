"""Filters, orders, addresses, menus and the keyboard, in the atlas's list."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from .browsing import choose, column, downloaded, expect_listed, is_seen, names
from .small_report import FINE, HEIGHTS, LAX

pytestmark = pytest.mark.slow


@pytest.fixture
def page(tab):
    return tab


def chips(page):
    return page.locator("#chips button").all_text_contents()


def test_two_ranges_both_apply_and_each_can_be_removed(page, visit):
    visit("atlas")
    choose(page, measure="blur-above_sharp")
    page.fill("#from", "200")
    choose(page, measure="pictured-index")
    assert page.input_value("#from") == ""
    page.fill("#to", "-128")
    page.reload()
    is_high = HEIGHTS[31] >= 200
    expect_listed(page, np.flatnonzero(is_high & (np.arange(256) >= 128)))
    assert chips(page) == ["Peak above sharp, size 31: from 200", "index: to -128"]
    choose(page, measure="blur-above_sharp")
    assert (page.input_value("#from"), page.input_value("#to")) == ("200", "")
    page.click("#chips >> text=index")
    expect_listed(page, np.flatnonzero(is_high))


def test_the_line_above_the_list_names_every_filter_and_the_order(page, visit):
    visit("atlas?layer=conv2&find=2&blur-lax=yes&sort=-blur-above_blurriest")
    assert chips(page) == [
        "Layer: conv2", "Name: 2", "Prefers mid blur (lax), size 31: yes",
        "Peak above most blurred, size 31, highest first",
    ]  # fmt: skip
    assert is_seen(page, "[aria-sort] .sort")
    page.locator("#chips button").first.focus()
    for _ in range(4):  # the focus passes from each to the next
        page.keyboard.press("Enter")
    assert page.url.endswith("#atlas") and page.inner_text("#count") == "260 of 260 units"
    assert (
        re.sub(r"\s+", " ", page.inner_text("#chips")) == "Filters: none Order: by layer and unit"
    )
    expect(page.locator("#chips")).to_be_focused()


def test_values_are_the_tables_own_and_are_rounded_once(page, visit):
    visit("atlas?layer=conv2&sort=pictured-fine")
    expect_listed(page, np.argsort(FINE)[:100])
    assert set(column(page, "fine")) == {"0.123"}
    assert [np.float32(row["fine"]) for row in downloaded(page)] == sorted(np.float32(FINE))
    visit("conv2:118")
    assert page.inner_text(".headline div:has-text('fine') dd") == "0.123"


def test_the_gallery_follows_the_size_and_has_a_key(page, visit):
    visit("atlas?blur-lax=yes&view=gallery")
    page.select_option("#show", label="curve: Blur, b (pixels)")
    for size in 155, 31:
        choose(page, given_shape_size=str(size))
        title = f"size {size}: best blur 4, meets lax"
        expect(page.locator(".gallery h4")).to_have_text([title] * len(LAX[size]))
    assert "range over shapes" in page.inner_text("#gallery-key")
    page.locator("#show").select_option(label="map")
    assert "Red is above 0" in page.inner_text("#gallery-key")


def test_the_gallery_changes_no_filter(page, visit):
    visit("atlas?pictured-unit_parity=yes")
    listed, address = ["conv1:1", "conv1:3", *names(range(1, 196, 2))], page.url
    for view in "Gallery", "Table":
        page.click(f"#views >> text={view}")
        expect(page.locator("#units [data-name] :is(th a, strong)")).to_have_text(listed)
        assert page.inner_text("#count") == "130 of 260 units"
    assert page.url == address


@pytest.mark.parametrize(
    ("settings", "count", "words"),
    [
        ("layer=Conv1&view=gallery", 4, ""),
        ("view=Gallery&blur-lax=YES&layer=conv2", 32, ""),
        ("view=galery", 260, "view = galery"),
        ("measure=pictured-fine&to=0,2", 260, "“0,2” is not a number"),
        ("range-pictured-index=-3x~", 260, "“-3x” is not a number"),
        ("range-pictured-index=-3", 8, "range-pictured-index = -3"),
        ("layer=conv1&layer=conv2", 4, "layer = conv2"),
        ("view=gallery&show=nothing", 260, "show = nothing"),
        ("columns=blr&at=conv2:999&sorted=1", 260, "columns = blr, at = conv2:999, sorted = 1"),
    ],
)
def test_a_typed_address_works_or_says_why_not(page, visit, settings, count, words):
    visit(f"atlas?{settings}")
    page.wait_for_selector(".gallery" if "allery" in settings else "#units table")
    assert page.inner_text("#count") == f"{count} of 260 units"
    said = " ".join(page.locator("#view-atlas .warning").all_inner_texts())
    assert words in said and bool(said) == bool(words)


@pytest.mark.parametrize(
    ("view", "menu"), [("scatter", "x"), ("gallery", "sort"), ("table", "measure")]
)
def test_typing_a_measures_name_in_a_menu_chooses_it(page, visit, view, menu):
    visit(f"atlas?layer=conv2&view={view}")
    choose(page)
    page.wait_for_selector("#units :is(.cloud, .gallery, table)")
    page.focus(f"#{menu}")
    page.keyboard.type("Peak above m", delay=20)
    assert page.input_value(f"#{menu}") == "blur-above_blurriest" and "above_blurriest" in page.url


def test_the_first_unit_is_a_few_keys_away_and_the_focus_comes_back(page, visit):
    visit("atlas?layer=conv2")
    page.focus("#sort-by-")
    for key in "ArrowRight", "ArrowRight", "Enter", "Tab":
        page.keyboard.press(key)
    first = page.locator(f"#units [data-name='conv2:{FINE.argmax()}'] a")
    expect(first).to_be_focused()
    page.keyboard.press("Enter")
    page.locator(".rank a").nth(3).focus()
    page.keyboard.press("Enter")
    expect(page.locator("#page-name")).to_contain_text("conv1:2")
    page.go_back()
    expect(page.locator(".rank a").nth(3)).to_be_focused()
    page.go_back()
    expect(first).to_be_focused()
    page.focus("#networks summary")
    for key in "Tab", "Enter":  # the button that skips the filters
        page.keyboard.press(key)
    expect(first).to_be_focused()


def test_a_download_is_named_for_its_network(page, visit, run):
    for folder, name in (run, "trained-caffenet-conv2"), (run / "untrained", "random-sha-256-1"):
        visit("atlas?layer=conv2", folder)
        with page.expect_download() as download:
            page.click("text=Download CSV")
        assert download.value.suggested_filename.startswith(f"atlas-{name}")


def test_the_scripts_share_no_names(page, visit):
    visit("atlas")
    assert page.evaluate("[typeof el, typeof layers, typeof route]") == ["undefined"] * 3
