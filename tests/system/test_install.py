"""`cargo install` from a package and from a git URL gives a binary that does the main job outside the checkout."""

import os
import subprocess
import tarfile
from collections.abc import Callable
from pathlib import Path

import pytest


def package(root: Path, folder: Path) -> list[str | Path]:
    subprocess.check_call(["cargo", "package", "--no-verify", "--allow-dirty", "--target-dir", folder], cwd=root)
    with tarfile.open(next(folder.glob("package/*.crate"))) as archive:
        archive.extractall(folder / "unpacked", filter="data")
    return ["--path", next((folder / "unpacked").iterdir())]


@pytest.mark.parametrize("source", ["package", "git"])
def test_an_installed_binary_sweeps_the_bundled_kernels(
    source: str, results: Callable[[str], list[dict[str, str]]], root: Path, tmp_path: Path
) -> None:
    origin = package(root, tmp_path) if source == "package" else ["--git", root.as_uri()]
    # A build script that asks for one of these gets a failure.
    absent = tmp_path / "absent"
    absent.mkdir()
    for tool in ["clang", "cmake", "pkg-config"]:
        (absent / tool).symlink_to("/bin/false")
    environment = os.environ | {"PATH": f"{absent}:{os.environ['PATH']}"}
    options: list[str | Path] = ["--locked", "--debug", "--root", tmp_path, "--target-dir", root / "target/install"]
    subprocess.check_call(["cargo", "install", *origin, *options], cwd=root, env=environment)

    for arguments in ["unpack .", "sweep data/kernels --out out --jam off --unroll off"]:
        subprocess.check_call([tmp_path / "bin/modsched", *arguments.split()], cwd=tmp_path)
    scheduled = {Path(row["file"]).name for row in results("out") if row["ii"]}
    assert scheduled == {kernel.name for kernel in root.glob("data/kernels/*.c")}
    assert (tmp_path / "out/plots/optimum.png").stat().st_size > 0
