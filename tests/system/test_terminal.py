"""What a sweep shows on a terminal, and does not show elsewhere."""

import os
import pty
import subprocess
from pathlib import Path


def test_only_a_terminal_gets_colour_and_progress_and_a_pipe_is_read_once(binary: Path, tmp_path: Path) -> None:
    os.mkfifo(tmp_path / "in.jsonl")
    script = '"$0" generate --count 50 > in.jsonl & exec "$0" sweep in.jsonl none.json --out out --overwrite'
    command = ["sh", "-c", script, str(binary)]
    plain = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=60)
    assert b"auto         50" in plain.stdout and b"\x1b" not in plain.stdout + plain.stderr

    screen, terminal = pty.openpty()
    environment = {"PATH": os.environ["PATH"], "TERM": "xterm"}
    shown = subprocess.run(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, stderr=terminal, timeout=60)
    drawn = os.read(screen, 1 << 16)
    assert b"auto         50" in shown.stdout and b"%," in drawn and b"\x1b[31merror" in drawn
