"""The report as a user browses it: from disk, at a desktop's width and at a phone's."""

import io
import re
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from . import small_report
from .browsing import choose, column, downloaded, expect_listed, is_phone, is_seen, names, press
from .small_report import BOUNDARY, CLASSES, FILE, HEIGHTS, LAX, PICTURED

pytestmark = pytest.mark.slow

LAX_155 = "layer=conv2&given-shape-size=155&blur-lax=yes"
BY_HEIGHT = sorted(LAX[155], key=lambda unit: -HEIGHTS[155][unit])


@pytest.fixture
def page(tab):
    return tab


def test_a_list_outlasts_a_figure_and_back(page, visit):
    visit("atlas")
    choose(page, layer="conv2", given_shape_size="155", blur_lax="yes")
    page.click("nav >> text=Figures")
    with page.expect_navigation(url="**/empty.png"):
        page.click("#view-figures img")
    page.go_back()
    page.click("nav >> text=Atlas")
    expect_listed(page, LAX[155])
    assert page.inner_text("#count") == "13 of 260 units"
    assert column(page, "Peak above sharp") == [str(HEIGHTS[155][unit]) for unit in LAX[155]]
    assert page.input_value("#given-shape-size") == "155"


def test_a_reload_or_a_sent_address_gives_the_same_list_and_place(page, visit):
    visit(f"atlas?{LAX_155}")
    page.click("#units .sort >> text=Peak above sharp")
    page.click(f"#units >> text=conv2:{BY_HEIGHT[4]}")
    page.reload()
    assert page.inner_text("#page-name") == f"conv2:{BY_HEIGHT[4]}"
    assert page.inner_text(".stepper .note") == "5 of 13"
    page.click("#step-list")
    sent = page.url
    page.goto("about:blank")
    page.goto(sent)
    expect_listed(page, BY_HEIGHT)
    assert page.inner_text(".here th") == f"conv2:{BY_HEIGHT[4]}"


def test_scrolling_is_kept_in_the_address(page, visit):
    visit("atlas?layer=conv2")
    page.locator("[data-name='conv2:75']").evaluate("row => row.scrollIntoView({block: 'center'})")
    page.wait_for_url("**at=conv2:7*")
    page.reload()
    assert is_seen(page, "[data-name='conv2:75'] a")


def test_a_wrong_address_says_why_and_leads_to_the_list(page, visit):
    for place, reason in {
        "conv2:1188": "conv2 has units 0 to 255",
        "conv3:159": "no layer conv3. They have conv1, conv2",
        "%<b>": "no such page",
        "conv2-118": "Did you mean conv2:118?",
    }.items():
        visit(place)
        expect(page.locator("#view-lost")).to_contain_text(reason)
        assert page.is_hidden("#view-summary") and page.is_visible("#view-lost")
    page.click("text=Go to the list of units")
    assert page.inner_text("#count") == "260 of 260 units"


def test_old_and_escaped_addresses_work(page, visit):
    for place, name in ("conv2:118", 118), ("conv2%3A119", 119), ("Conv2:120", 120):
        visit(place)
        expect(page.locator("#page-name")).to_have_text(f"conv2:{name}")
    visit("claims-2")
    assert is_seen(page, "#claims-2 summary") and page.is_visible("#claims-2 table")


def test_the_units_name_stays_in_view_and_in_the_title(page, visit):
    visit("conv2:25")
    for name in "conv1:2", "conv2:118":
        page.locator(".rank a").last.click()
        expect(page.locator("#page-name")).to_contain_text(name)
        assert page.evaluate("scrollY") == 0 and page.title().startswith(name)
    page.evaluate("scrollTo(0, 600)")
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#page-name") == "conv2:119" and page.title().startswith("conv2:119")
    assert page.evaluate("scrollY") == 600 and is_seen(page, "#page-name")


def test_list_returns_to_the_row_and_one_back_undoes_all_steps(page, visit):
    visit("atlas?layer=conv2")
    page.click("text=Later")
    page.click("#units >> text=conv2:120")
    for _ in range(6):
        page.keyboard.press("ArrowRight")
    assert page.inner_text("#page-name") == "conv2:126"
    page.go_back()
    expect(page.locator("#view-atlas .here a")).to_have_text("conv2:120")
    assert is_seen(page, ".here a")
    page.go_forward()
    page.click("#step-list")
    expect(page.locator(".here a")).to_be_focused()
    assert page.inner_text(".here a") == "conv2:126" and is_seen(page, ".here a")


def test_headings_are_plain_and_stay_in_view(page, visit):
    visit("atlas?layer=conv2")
    headings = page.locator("#units thead .sort").all_text_contents()
    assert headings[:5] == ["Unit", "index", "fine", "unit parity", "Best blur (pixels)"]
    assert headings.index("Boundary index (d')") < headings.index("Peak above most blurred")
    page.locator("#units .scroll").evaluate("table => table.scrollTo(1e5, 1e5)")
    assert is_seen(page, "#units th:last-child .sort") and is_seen(page, "tr:last-child > th > a")
    page.select_option("#columns", "blur")
    assert page.locator("#units thead .sort").count() == 9


def test_a_heading_gives_its_meaning_to_mouse_keyboard_and_finger(page, visit):
    visit("atlas?layer=conv2")
    tip, heading = page.locator("#tip"), page.locator("th:has(#sort-by-blur-lax)")
    heading.locator(".info").tap() if is_phone(page) else heading.locator(".sort").hover()
    expect(tip).to_contain_text(re.compile("exceeds the mean responses.*Stored as lax"))
    box = tip.bounding_box()
    assert 0 <= box["x"] <= page.viewport_size["width"] - box["width"] and "sort" not in page.url
    page.keyboard.press("Escape")
    expect(tip).to_be_hidden()
    heading.locator(".sort").focus()
    page.keyboard.press("ArrowRight")
    expect(tip).to_contain_text("exceeds every response")


def test_all_that_a_units_page_shows_is_labelled(page, visit):
    visit("conv2:118")
    page.wait_for_selector(".plot")
    for plot in page.locator(".plot").all():
        assert plot.locator(".axis-label").all_text_contents()[1] == "Response (a.u.)"
        assert plot.locator(".axis-label").first.text_content()
    for strip in page.locator(".strip").all():
        labels = strip.locator(".labels").first.locator("div").all_inner_texts()
        assert len(labels) == strip.locator(".rank").first.locator("> *").count() and all(labels)
    first = page.locator(".strip").first
    assert first.locator(".labels:visible").count() == (2 if is_phone(page) else 1)
    label, tile = (first.locator(x).first.bounding_box() for x in (".labels div", ".tile"))
    assert tile["y"] <= label["y"] <= tile["y"] + tile["height"] and label["x"] < tile["x"]
    assert first.locator(".legend").inner_text().split() == ["Colour", "scale:", "-2.502.50"]
    assert "shape 1 at 0°" in page.inner_text("#view-unit")
    height = page.inner_text(".headline div:has-text('Peak above sharp') dd").split("\n")
    assert height == [f"{HEIGHTS[size][118]} (size {size})" for size in (31, 155)]


def test_file_names_are_whole(page, visit):
    visit("conv2:118")
    name = page.locator(".rank span").first
    assert name.inner_text() == FILE
    assert name.evaluate(
        "e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight + 1"
    )


def test_enter_twice_keeps_the_focus(page, visit):
    visit(f"atlas?{LAX_155}")
    page.focus("#sort-by-blur-above_sharp")
    for order in BY_HEIGHT, BY_HEIGHT[::-1]:
        page.keyboard.press("Enter")
        expect_listed(page, order)
    visit("conv2:10")
    page.focus("#step-next")
    for name in names([11, 12]):
        page.keyboard.press("Enter")
        expect(page.locator("#page-name")).to_have_text(name)


def test_filters_that_do_nothing_say_so_and_can_be_cleared(page, visit):
    visit("atlas")
    choose(page)
    page.fill("#from", "250")
    assert "Choose a measure" in page.inner_text("#hints")
    choose(page, measure="blur-above_sharp")
    expect_listed(page, np.flatnonzero(HEIGHTS[31] >= 250))
    page.fill("#to", "3")
    assert "starts above its end" in page.inner_text("#hints")
    page.click("text=Clear all")
    choose(page, boundary_class="boundary")
    expect_listed(page, BOUNDARY)
    choose(page, layer="conv1")
    assert page.inner_text("#count") == "Not measured"
    assert "was not measured in conv1, only in conv2" in page.inner_text("#hints")
    page.click("text=Clear all")
    assert page.inner_text("#count") == "260 of 260 units" and not page.inner_text("#hints")
    assert page.url.endswith("#atlas") and not page.input_value("#layer")


def test_claims_that_were_not_run_give_the_reason_and_the_command(page, visit):
    visit("")
    assert page.locator("#view-summary").bounding_box()["height"] < 1800
    page.click("#claims-1 summary")
    omitted = page.locator("#claims-1 .omitted")
    assert "holds only conv2" in omitted.inner_text() and omitted.locator("li").count() == 14
    assert omitted.locator("pre").inner_text().startswith("alexnet-np blur --out NEW\n")
    press(page.locator("#claims-1 td .term", has_text="lax").first)
    expect(page.locator("#tip")).to_contain_text("The best blur is intermediate")


def test_a_missing_file_gives_a_message(page, visit, run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "copy", ignore=shutil.ignore_patterns("*.jpg", "*.png"))
    next(copy.glob("atlas/layer-0-*.js")).unlink()
    for place, file in ("conv2:118", "jpg"), ("figures", "png"), ("conv1:0", "js"):
        visit(place, copy)
        message = page.locator(".warning:visible").first
        expect(message).to_contain_text(re.compile(rf"\.{file} is missing.*alexnet-np report"))


def test_each_network_leads_to_each_other(page, visit, run):
    folders = {"Main network": "", "Untrained control": "untrained", "ResNet-18": "resnet18"}
    visit("atlas?layer=conv2&pictured-unit_parity=yes")
    main, untrained, deep = folders
    for name in untrained, deep, main, deep, untrained, main:
        press(page.locator("#networks summary"))
        with page.expect_navigation(url=f"{(run / folders[name] / 'index.html').as_uri()}#*"):
            page.click(f"#networks >> text={name}")
        assert page.locator("#networks a").count() == 2
        assert page.inner_text("#count") == ("1 of 3 units" if name == deep else "128 of 260 units")
        assert ("layer = conv2, so that is ignored" in page.inner_text("#hints")) == (name == deep)


def test_a_point_lies_at_its_values_and_opens_its_unit(page, visit):
    visit("atlas?layer=conv2&view=scatter")
    page.select_option("#x", "blur-above_sharp")
    page.select_option("#y", "pictured-index")
    page.reload()
    expect(page.locator(".axis-label")).to_have_text(["Peak above sharp, size 31", "index"])

    def middle(tick):
        box = page.locator(f".cloud text:text-is('{tick}')").bounding_box()
        return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])

    x = np.interp(HEIGHTS[31][150], [100, 200], [middle(100)[0], middle(200)[0]])
    y = np.interp(-150, [-200, -100], [middle(-200)[1], middle(-100)[1]])
    assert Image.open(io.BytesIO(page.screenshot())).getpixel((round(x), round(y)))[0] < 150
    (page.touchscreen.tap if is_phone(page) else page.mouse.click)(x, y)
    expect(page.locator("#page-name")).to_have_text("conv2:150")
    page.go_back()
    expect(page.locator(".marker")).to_contain_text("conv2:150")
    page.focus("#points")
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Enter")
    expect(page.locator("#page-name")).to_have_text("conv2:149")


def test_the_gallery_shows_each_listed_units_own_pictures(page, visit):
    visit(f"atlas?{LAX_155}&sort=-blur-above_sharp")
    page.click("text=Gallery")
    expect_listed(page, BY_HEIGHT)
    assert page.locator(".gallery .blank").count() == len({*BY_HEIGHT} - {*PICTURED})
    assert "--pictures conv2" in page.inner_text("#units")
    page.wait_for_function("[...document.querySelectorAll('.gallery img')].every(i => i.complete)")
    tile = page.locator("[data-name='conv2:25'] .tile").nth(2).screenshot()
    assert abs(Image.open(io.BytesIO(tile)).getpixel((20, 20))[0] - small_report.shade(25, 2)) <= 2
    page.select_option("#show", label="curve: Blur, b (pixels)")
    page.reload()
    expect(page.locator(".gallery .plot")).to_have_count(13)
    page.click(".gallery >> text=conv2:45")
    expect(page.locator("#page-name")).to_have_text("conv2:45")


def test_the_download_is_the_list_under_its_stored_names(page, visit):
    visit(f"atlas?{LAX_155}&sort=-blur-above_sharp")
    rows = downloaded(page)
    assert [(int(row["unit"]), int(row["above_sharp"])) for row in rows] == [
        (unit, HEIGHTS[155][unit]) for unit in BY_HEIGHT
    ]
    first = {"layer": "conv2", "shape_size": "155", "lax": "True", "boundary.index": "0"}
    assert first.items() <= rows[0].items() and rows[0]["pictured.index"] == str(-BY_HEIGHT[0])
    assert rows[0]["weights"].startswith("trained CaffeNet")
    visit("atlas")
    assert len(downloaded(page)) == 260  # not one page of them


def test_users_text_stays_text_in_the_list_and_the_download(page, visit, run):
    visit("atlas?layer=conv1")
    assert page.locator("#units tbody small").all_text_contents() == CLASSES
    assert [row["class_name"] for row in downloaded(page)] == ["'=1+1", *CLASSES[1:3], "'-x"]
    visit("atlas?find=TINCA")
    expect(page.locator("#units tbody a")).to_have_text(["conv1:1"])
    visit("atlas", run / "resnet18")
    assert downloaded(page)[0]["weights"].startswith("'=deep")
