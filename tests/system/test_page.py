"""The report's page in headless Chromium."""

import json
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect, sync_playwright

LINES = "#rows tbody tr[tabindex]"


@pytest.fixture
def page() -> Iterator[Page]:
    """A page that must raise no error, open no alert and ask for nothing but files."""
    faults: list[str] = []
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("request", lambda request: None if request.url.startswith("file:") else faults.append(request.url))
        yield page
    assert faults == []


def test_a_row_leads_to_its_loop(page: Page, modsched: Callable[..., str], root: Path, tmp_path: Path) -> None:
    (tmp_path / "sum.c").write_text(
        "float sum(float *a, int n) {\n  float s = 0;\n  for (int i = 0; i < n; i++)\n    s += a[i];\n  return s;\n}\n"
    )
    python = f"exec:{sys.executable} {root}/examples/list_scheduler.py"
    modsched("sweep", "sum.c", "--out", "out", "--scheduler", f"auto,{python}")
    shutil.copy(tmp_path / "out/index.html", tmp_path / "alone.html")
    page.goto((tmp_path / "alone.html").as_uri())
    expect(page.locator("#optimum svg")).to_be_visible()
    page.fill("#filter", "LIST_sched ii>=4")
    expect(page.locator(LINES)).to_have_count(1)
    page.click(LINES)
    expect(page.locator("#view pre")).to_contain_text("s += a[i];")
    expect(page.locator("#view h3")).to_contain_text(["Stages", "Reservation table", "Lifetimes", "Dependence graph"])
    expect(page.locator("#view path.critical")).to_have_count(1)


def test_names_stay_text(page: Page, modsched: Callable[..., str], tmp_path: Path) -> None:
    name = "</script><img src=x onerror=alert(1)>"
    problem = {
        "name": name,
        "resources": {name: 1},
        "classes": {name: {"uses": [{"resource": name}]}},
        "ops": [{"name": name, "class": name}],
    }
    (tmp_path / "in.json").write_text(json.dumps(problem))
    (tmp_path / "in.toml").write_text(f'name = "{name}"\ninputs = ["in.json"]')
    modsched("sweep", "in.toml", "--out", "out")
    page.goto((tmp_path / "out/index.html").as_uri())
    page.click(LINES)
    for selector in ["h1", "#view h2", "#view .op >> nth=0"]:
        expect(page.locator(selector)).to_have_text(name)
    expect(page.locator("img")).to_have_count(0)


def test_100000_rows_sort_filter_and_scroll(page: Page, modsched: Callable[..., str], tmp_path: Path) -> None:
    (tmp_path / "in.jsonl").write_text(modsched("generate", "--count", "50000", "--ops", "2-9"))
    modsched("sweep", "in.jsonl", "--out", "out", "--scheduler", "ims,swing")
    page.goto((tmp_path / "out/index.html").as_uri())
    expect(page.locator("#count")).to_have_text("100000 of 100000 rows")
    assert page.locator(LINES).count() < 100

    page.eval_on_selector("#scroller", "scroller => scroller.scrollTop = scroller.scrollHeight")
    expect(page.locator(LINES).last).to_contain_text("random/0/49999")
    page.locator(LINES).last.click()
    expect(page.locator("#view h3").last).to_have_text("Dependence graph")
    page.keyboard.press("Escape")

    for ops in ["2", "9"]:
        page.click("th:has-text('Ops')")
        expect(page.locator(LINES).first.locator("td").nth(3)).to_have_text(ops)
    page.fill("#filter", "swing random/0/4999")
    expect(page.locator("#count")).to_have_text("11 of 100000 rows")
