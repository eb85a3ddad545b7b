"""Make the manual's pictures again, and the tutorial's page from its script: `make pictures`.

It needs Chromium on the PATH. WEIGHTS may name a copy of CaffeNet; its conv1 and conv2 are enough.
No photograph is shown to a network, so none can appear. replication.png is not made here: it is
the figure of the `compare` command on findings/replication.md. Nor are those of v4.md, which come
from that page's commands.
"""

import base64
import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import jupytext
import nbclient
from nbformat import NotebookNode
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import analysis.cli

HERE = Path(__file__).resolve().parent
DOCS = HERE.parent


def keep(png: bytes, name: str) -> None:
    """Save a picture in 256 colours, which takes a third of the room."""
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2).save(HERE / name, optimize=True)


def paragraphs(notebook: NotebookNode, folder: Path) -> Iterator[str]:
    """A notebook that has been run in ``folder``, as Markdown. Progress bars are left out."""
    yield "<!-- `make pictures` writes this page from tutorial.py: edit that. -->"
    figures = 0
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            yield cell.source
            continue
        yield f"```python\n{cell.source}\n```"
        if printed := "".join(out.text for out in cell.outputs if out.get("name") == "stdout"):
            yield f"```text\n{printed.replace(f'{folder}{os.sep}', '')}```"
        for output in cell.outputs:
            if png := output.get("data", {}).get("image/png"):
                figures += 1
                keep(base64.b64decode(png), f"tutorial-{figures}.png")
                yield f"![{cell.metadata['alt']}](pictures/tutorial-{figures}.png)"


def photograph(results: Path, address: str, name: str, height: int) -> None:
    """A screenshot of the report in ``results``."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": height}, offline=True)
        page.goto(f"{(results / 'index.html').as_uri()}#{address}", wait_until="networkidle")
        expect(page.get_by_text("Loading")).to_have_count(0, timeout=60_000)
        page.wait_for_timeout(1000)  # for the pictures
        keep(page.screenshot(), name)


def tutorial(folder: Path) -> None:
    notebook = jupytext.read(DOCS / "tutorial.py")
    nbclient.execute(notebook, cwd=str(folder))
    (DOCS / "tutorial.md").write_text("\n\n".join(paragraphs(notebook, folder)) + "\n")
    photograph(folder / "tutorial-results", "res3a:37", "tutorial-atlas.png", 1500)


def caffenet(folder: Path) -> None:
    common = ["--weights", os.environ.get("WEIGHTS") or "caffenet", "--out", str(folder)]
    for command in "blur", "fields", "gratings", "synthesise":
        if analysis.cli.main([command, "--layers", "conv2", "--no-figures", *common]):
            raise SystemExit(1)
    if analysis.cli.main(["report", str(folder)]):
        raise SystemExit(1)
    photograph(folder, "atlas?view=gallery", "atlas.png", 520)
    figure = analysis.blur.figures.example_units(analysis.load(folder / "blur.nc"), [118, 19, 164])
    figure.savefig(png := io.BytesIO(), format="png", dpi=150)
    keep(png.getvalue(), "overview.png")


if __name__ == "__main__":
    for make in tutorial, caffenet:
        with tempfile.TemporaryDirectory() as temporary:
            make(Path(temporary).resolve())
