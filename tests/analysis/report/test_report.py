import shutil
from pathlib import Path
from urllib.parse import unquote

import pytest

from tests.support import save_images

LOADED = "[...document.querySelectorAll('#view-unit .tile img')].filter(i => i.naturalWidth).length"


def listed(page):
    return page.locator("#units tbody a").all_inner_texts()


@pytest.mark.slow
def test_browsing_the_real_networks_units(cli, trained_results, page):
    cli("report", trained_results, "--pictures", "conv2:118", "conv2:119")
    page.goto((trained_results / "index.html").as_uri())
    assert "9 reproduced 2 different 2 not judged 20 not run" in " ".join(
        page.inner_text("#view-summary").split()
    )
    assert page.locator("#view-summary .numbers td").all_inner_texts()[:2] == [
        f"{count / 256:.1%}" for count in (28, 6)
    ]
    for link in page.eval_on_selector_all("#view-figures a", "links => links.map(a => a.pathname)"):
        assert Path(unquote(link)).exists()
    page.click("nav >> text=Atlas")
    page.select_option("#layer", "conv2")
    page.select_option("#blur-strict", "yes")
    assert listed(page) == [f"conv2:{unit}" for unit in (6, 58, 77, 81, 118, 119)]
    page.click("#units >> text=conv2:118")
    page.wait_for_function(f"{LOADED} === 60")
    assert "#conv2:118?" in page.url and page.locator(".plot svg").count() == 4
    page.keyboard.press("ArrowLeft")
    page.wait_for_selector("h2 >> text=conv2:81")
    assert "--pictures conv2:81" in page.inner_text("#view-unit")
    page.click("nav >> text=Atlas")
    page.click("#units >> text=Peak above sharp")
    assert listed(page)[:3] == ["conv2:118", "conv2:58", "conv2:6"]
    page.select_option("#measure", "blur-above_sharp")
    page.fill("#from", "300")
    assert listed(page) == ["conv2:118"]
    page.set_viewport_size({"width": 375, "height": 700})
    for view in "summary", "figures", "atlas", "conv2:118":
        page.goto(f"{(trained_results / 'index.html').as_uri()}#{view}")
        page.wait_for_selector(f"#view-{'unit' if ':' in view else view}")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_markup_in_names_stays_text(cli, small_file, tmp_path, page):
    names = ["<img src=x onerror=console.error(1)>.png", "<!--<script>.png", "a</script>b.png"]
    shutil.copy(small_file, "<i>w.caffemodel")
    cli("scan", save_images(tmp_path / "in", names), "--weights", "<i>w.caffemodel")
    (tmp_path / "labels.txt").write_text("".join(f"</script><b>class {n}\n" for n in range(7)))
    cli("report", "results", "--pictures", "fc8", "--labels", "labels.txt")
    page.goto((tmp_path / "results" / "index.html").as_uri() + "#fc8:3")
    page.wait_for_function(f"{LOADED} === 6")
    assert set(page.locator(".rank span:last-child").all_text_contents()) == set(names)
    assert page.inner_text("#view-unit h2") == "fc8:3 </script><b>class 3"
    assert "<i>w.caffemodel" in page.inner_text("header")


@pytest.mark.slow
def test_only_what_has_changed_is_drawn(cli, small_file, tmp_path):
    def pictures():
        return {
            p.name: p.stat().st_mtime_ns
            for p in Path("results").glob("*/*")
            if p.suffix in (".jpg", ".png", ".js")
        }

    cli("scan", save_images(tmp_path / "in", 3), "--weights", small_file)
    cli("blur", "--size", 31, "--weights", small_file, "--no-figures")
    cli("report", "results")
    first = pictures()
    cli("report", "results")
    assert pictures() == first
    cli("scan", "in", "--weights", small_file, "--top", 2, "--overwrite")
    cli("report", "results")
    kept = {name for name, time in pictures().items() if first.get(name) == time}
    assert kept == {f"blur-figure-{number}.png" for number in (1, 3, 4, 5)}
    assert len(pictures()) == len(first)
