"""The commands that the manual shows work, for somebody who has only the binary.

Each page runs in a folder of its own, after `modsched unpack`. In its `sh` and `console` blocks, the lines that
call `modsched` or `cc` are run. A block after `<!-- file: NAME -->` is written to that file first.
"""

import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^(?:<!-- file: (\S+) -->\n)?```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# The benchmarks' commands need corpora that are not part of the project.
PAGES = [page for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]) if page.name != "benchmarks.md"]


def commands(language: str, block: str) -> list[str]:
    lines = block.replace("\\\n", "").replace("cargo run --release -- ", "modsched ").splitlines()
    typed = {"sh": lines, "console": [line[2:] for line in lines if line.startswith("$ ")]}.get(language, [])
    return [line for line in typed if line.startswith(("modsched ", "cc "))]


def shows_commands(page: Path) -> bool:
    return any(commands(language, block) for _, language, block in BLOCK.findall(page.read_text()))


@pytest.mark.parametrize("page", [page for page in PAGES if shows_commands(page)], ids=lambda page: page.name)
def test_the_commands_work(page: Path, modsched: Callable[..., str], binary: Path, tmp_path: Path) -> None:
    modsched("unpack", ".")
    environment = os.environ | {"PATH": f"{binary.parent}:{os.environ['PATH']}"}
    for file, language, block in BLOCK.findall(page.read_text()):
        if file:
            (tmp_path / file).write_text(block)
        for command in commands(language, block):
            shell = ["bash", "-o", "pipefail", "-c", command]
            done = subprocess.run(shell, cwd=tmp_path, env=environment, capture_output=True, text=True)
            assert done.returncode == 0, f"{command}\n{done.stderr}"


def test_the_examples_in_the_help_work(modsched: Callable[..., str], binary: Path, tmp_path: Path) -> None:
    modsched("unpack", ".")
    helps = [modsched(command, "--help") for command in ["schedule", "explain", "emit", "generate", "machine", "sweep"]]
    examples = re.findall(r"^  modsched (.*)", "".join(helps), re.MULTILINE)
    assert len(examples) > 10
    for example in examples:
        subprocess.run(["sh", "-c", f'"$0" {example}', binary], cwd=tmp_path, capture_output=True, check=True)


def test_links_lead_somewhere() -> None:
    for page in [*PAGES, ROOT / "docs/benchmarks.md"]:
        for target in re.findall(r"\]\(([^)#:]+)[)#]", BLOCK.sub("", page.read_text())):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
