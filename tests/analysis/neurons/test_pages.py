"""The report after `neurons`: its first page, and its list beside `neurons.csv`."""

import re
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import analysis
import stimuli
from analysis.neurons import NeuronStudy
from tests.support import save_images, table

pytestmark = pytest.mark.slow
NAMES = [f"ch{number}" for number in np.random.default_rng(0).permutation(30)]


@pytest.fixture(scope="module")
def folder(small, tmp_path_factory):
    """Neurons that follow a unit so closely that their fits share three digits; one is noise."""
    home, rng = tmp_path_factory.mktemp("fit"), np.random.default_rng(0)
    images = stimuli.open_images(save_images(home / "in", 60))
    drive = analysis.record(small, images, "conv2")["conv2"].values.clip(0)
    drive = drive[:, (drive > 0).mean(axis=0) > 0.3]
    rates = drive[:, np.arange(30) % drive.shape[1]].T[..., None] / drive.std()
    trials = 5 + rates + rng.normal(0, 0.02, (30, 60, 4))
    trials[7] = 5 + np.array([1, -1, 1, -1]) + rng.normal(0, 0.1, (60, 4))
    rows = (f"{NAMES[n]},{images.names[i]},{x}\n" for (n, i, _), x in np.ndenumerate(trials))
    (home / "spikes.csv").write_text("".join(["neuron,file,response\n", *rows]))
    NeuronStudy(small, home / "spikes.csv", images, ["conv1", "conv2"]).measure(home / "results")
    analysis.write_report(home / "results")
    return Path(home / "results")


def visit(page, folder, place=""):
    page.goto(f"{(folder / 'index.html').as_uri()}#{place}")
    return table(folder / "neurons.csv")


def listed(page):
    return page.locator("#view-neurons tbody th a")


def test_the_first_page_opens_on_the_labs_result(page, folder):
    rows = sorted(visit(page, folder), key=lambda row: -float(row["ridge_r"]))
    summary = page.locator("#view-summary")
    assert summary.locator("h2").first.inner_text() == "Your recorded neurons"
    assert "claim" not in summary.inner_text()
    sources = summary.locator("img").evaluate_all("all => all.map(one => one.getAttribute('src'))")
    assert sources == ["figures/neurons-layers.png", "figures/neurons-fields.png"]
    ends = summary.locator(".ends-of-list tbody th a")
    expect(ends).to_have_text([row["neuron"] for row in (*rows[:5], *rows[:-6:-1])])
    ends.first.click()
    expect(page.locator("#page-name")).to_have_text(f"neuron {rows[0]['neuron']}")


def test_every_order_is_the_tables(page, folder):
    rows = visit(page, folder, "neurons")
    assert len({f"{float(row['r']):.3g}" for row in rows}) < 15  # so rounding would lose the order
    orders = {
        "r": lambda row: -float(row["r"]),
        "ridge_r": lambda row: -float(row["ridge_r"]),
        "neuron": lambda row: int(row["neuron"][2:]),
        "best unit": lambda row: (row["best_layer"], int(row["best_unit"])),
    }
    assert {len(row["best_unit"]) for row in rows} == {1, 2}  # or text would sort alike
    for name, key in orders.items():
        page.click(f"[id='sort-neurons-by-{name}']")
        expect(listed(page)).to_have_text([row["neuron"] for row in sorted(rows, key=key)])
    page.click("#view-neurons .chip >> text=Best unit, first to last")
    expect(listed(page)).to_have_text([row["neuron"] for row in rows])
    visit(page, folder, "neurons?sort-neurons=-fit")
    expect(page.locator("#view-neurons .warning")).to_contain_text("sort-neurons = -fit")


def test_the_list_has_the_fit_over_the_ceiling_and_marks_the_untuned(page, folder):
    rows = visit(page, folder, "neurons")
    place = (
        page.locator("#view-neurons .sort").all_text_contents().index("Ridge fit over the ceiling")
    )
    cells = page.locator(f"#view-neurons tbody tr > :nth-child({place + 1})").all_text_contents()
    values = (row["ridge_r_norm"] for row in rows)
    assert cells == ["\N{EN DASH}" if x in ("", "None") else f"{float(x):#.3g}" for x in values]
    expect(page.locator("#view-neurons tbody th:has(small)")).to_have_text([f"{NAMES[7]}untuned"])


def test_a_neuron_and_its_best_unit_lead_to_each_other(page, folder):
    row = visit(page, folder, f"neurons/{NAMES[0]}")
    row = next(one for one in row if one["neuron"] == NAMES[0])
    page.click("#view-neurons p a")
    expect(page.locator("#page-name")).to_have_text(f"{row['best_layer']}:{row['best_unit']}")
    page.locator(".related a", has_text=re.compile(f"^{NAMES[0]}$")).click()
    expect(page.locator("#page-name")).to_have_text(f"neuron {NAMES[0]}")


def test_a_peak_is_yes_or_no(page, cli, small_file):
    blurs = np.repeat([0, 0, 5, 0, 0, 0, 0], 362)
    trials = np.random.default_rng(0).normal(10, 1, (2, 2534, 2))
    trials[0] += blurs[:, None]
    np.save("spikes.npy", trials)
    fit = "spikes.npy", "--recorded-axes", "NST", "--stimuli", "shapes", "--layers", "conv1"
    cli("neurons", *fit, "--weights", small_file, "--no-figures")
    cli("report", "results")
    visit(page, Path("results").absolute(), "neurons")
    place = (
        page.locator("#view-neurons .sort")
        .all_text_contents()
        .index("Significant peak at mid blur")
    )
    cells = page.locator(f"#view-neurons tbody tr > :nth-child({place + 1})")
    expect(cells).to_have_text(["yes", "no"])
