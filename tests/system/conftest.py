"""The suites that need more than cargo: a browser, a schema validator and Slurm. `.ci/run` installs those."""

import csv
import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def root() -> Path:
    return ROOT


@pytest.fixture
def binary() -> Path:
    return Path(os.environ.get("MODSCHED", ROOT / "target/release/modsched")).resolve()


@pytest.fixture
def modsched(binary: Path, tmp_path: Path) -> Callable[..., str]:
    """Runs the binary in the test's folder, and gives its output."""

    def run(*arguments: str | Path, code: int = 0) -> str:
        done = subprocess.run([binary, *arguments], cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert done.returncode == code, done.stderr
        return done.stdout

    return run


@pytest.fixture
def results(tmp_path: Path) -> Callable[[str], list[dict[str, str]]]:
    """Reads the rows of a sweep's folder, without their times."""

    def read(folder: str) -> list[dict[str, str]]:
        with (tmp_path / folder / "results.csv").open(newline="") as file:
            return [row | {"time_us": ""} for row in csv.DictReader(file)]

    return read
