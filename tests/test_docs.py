"""The manual's code runs, its links lead somewhere, and its generated files are current."""

import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import crt
from crt.cli.demos import DEMOS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = sorted(ROOT.glob("examples/*.py"))
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def text_of(path):
    return path.read_text(encoding="utf-8")


def script(name):
    return runpy.run_path(str(ROOT / "scripts" / f"{name}.py"))


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs pieces of code in one namespace and a folder of example data, with render options."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples" / "data", tmp_path / "examples" / "data")

    def overriding(function, overrides):
        return lambda *arguments, **options: function(*arguments, **options | overrides)

    def run(path, pieces, **overrides):
        for name in ("render", "render_frames"):
            monkeypatch.setattr(crt, name, overriding(getattr(crt, name), overrides))
        namespace = {"__name__": "__main__", "__file__": str(path)}
        for piece in pieces:
            exec(compile(piece, path, "exec"), namespace)  # noqa: S102

    return run


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(text_of(page))], ids=lambda page: page.name
)
def test_code_blocks_run(page, run):
    text = text_of(page)
    # Blank lines in front keep the page's line numbers in tracebacks.
    blocks = [
        "\n" * text.count("\n", 0, match.start(1)) + match[1] for match in BLOCK.finditer(text)
    ]
    run(page, blocks, samples=1)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.stem)
def test_example_draws_a_picture(example, run):
    run(example, [text_of(example)], width=96, height=72, samples=2)
    with Image.open(f"{example.stem}.png") as picture:
        assert np.asarray(picture).std() > 10


def test_the_api_reference_lists_every_public_name():
    listed = re.findall(
        r"^\.\. auto\w+:: crt\.(\w+)", text_of(ROOT / "docs" / "api.md"), re.MULTILINE
    )
    assert sorted(listed) == sorted(crt.__all__)


def test_gallery_shows_every_example():
    gallery = text_of(ROOT / "docs" / "gallery.md")
    for example in EXAMPLES:
        assert f"(../examples/{example.name})" in gallery
        assert f"(images/{example.stem}.jpg)" in gallery


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", BLOCK.sub("", text_of(page)))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("name", DEMOS)
def test_classic_example_is_its_demo(name):
    written = script("classic_examples")["script"](name)
    assert text_of(ROOT / "examples" / f"{name}.py") == written, "run scripts/classic_examples.py"
