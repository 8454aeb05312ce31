"""A sweep that is interrupted, killed or out of disk ends with the same results when it is run again."""

import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import pytest

Rows = list[dict[str, str]]
SWEEP = ["sweep", "in.jsonl", "--scheduler", "ims,swing", "--out"]


@pytest.fixture
def expected(modsched: Callable[..., str], results: Callable[[str], Rows], tmp_path: Path) -> Rows:
    (tmp_path / "in.jsonl").write_text(modsched("generate", "--count", "4000", "--ops", "10-80"))
    modsched(*SWEEP, "whole", "--jobs", "1")
    return results("whole")


def test_signals(
    expected: Rows, binary: Path, modsched: Callable[..., str], results: Callable[[str], Rows], tmp_path: Path
) -> None:
    journal = tmp_path / "out/journal/1-of-1.log"
    for size, stop in [(200_000, signal.SIGTERM), (1_500_000, signal.SIGKILL)]:
        with subprocess.Popen([binary, *SWEEP, "out", "--jobs", "2"], cwd=tmp_path) as sweep:
            while sweep.poll() is None and not (journal.exists() and journal.stat().st_size > size):
                time.sleep(0.001)
            sweep.send_signal(stop)
        assert sweep.returncode == -stop
    modsched(*SWEEP, "out", "--jobs", "2")
    assert results("out") == expected


def test_a_full_disk(expected: Rows, binary: Path, results: Callable[[str], Rows], tmp_path: Path) -> None:
    """The disk fills during the rows, and again during the CSV. It is a tmpfs that only this shell sees."""
    script = """
        mkdir disk && mount -t tmpfs -o size=1m tmpfs disk || exit
        "$@" disk/out
        mount -o remount,size=$(($(du -k whole/journal | cut -f1) + 500))k disk
        "$@" disk/out
        mount -o remount,size=200m disk
        "$@" disk/out && cp -r disk/out out
    """
    command = ["unshare", "--mount", "sh", "-c", script, "sh", str(binary), *SWEEP]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stderr.count("No space left on device") == 2, done.stderr
    assert results("out") == expected
