"""What a user does in the report, and what they then see."""

from playwright.sync_api import expect

from tests import support

# Whether an element's middle is on the screen, with nothing over it.
IS_SEEN = """element => {
  const box = element.getBoundingClientRect();
  return element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
}"""


def is_phone(page):
    return page.viewport_size["width"] < 500


def press(locator):
    (locator.tap if is_phone(locator.page) else locator.click)()


def choose(page, **settings):
    if not page.is_visible("#layer"):
        page.tap("#sieve summary")
    for name, value in settings.items():
        page.select_option(f"#{name.replace('_', '-')}", value)


def names(units):
    return [f"conv2:{unit}" for unit in units]


def expect_listed(page, units):
    expect(page.locator("#units [data-name] :is(th a, strong)")).to_have_text(names(units))


def column(page, heading):
    place = page.locator("#units thead .sort").all_text_contents().index(heading)
    return page.locator(f"#units tbody tr > :nth-child({place + 1})").all_text_contents()


def is_seen(page, selector):
    return page.locator(selector).first.evaluate(IS_SEEN)


def downloaded(page):
    with page.expect_download() as download:
        page.click("text=Download CSV")
    return support.table(download.value.path())
