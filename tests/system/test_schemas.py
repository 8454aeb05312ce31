"""The published schemas accept what modsched reads and writes, and refuse a misspelling."""

import json
import re
import subprocess
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
from jsonschema import Draft202012Validator


def schema(root: Path, name: str) -> dict[str, Any]:
    loaded: dict[str, Any] = json.loads((root / f"schemas/{name}.schema.json").read_text())
    Draft202012Validator.check_schema(loaded)
    return loaded


@pytest.mark.parametrize(("name", "pattern"), [("machine", "data/machines/*.toml"), ("experiment", "reports/*.toml")])
def test_shipped_files_are_valid(root: Path, name: str, pattern: str) -> None:
    validator = Draft202012Validator(schema(root, name))
    documents = [tomllib.loads(path.read_text()) for path in root.glob(pattern)]
    assert len(documents) >= 4
    for document in documents:
        validator.validate(document)
        assert not validator.is_valid(document | {"nmae": "x"})


def test_written_problems_are_valid(root: Path, modsched: Callable[..., str]) -> None:
    validator = Draft202012Validator(schema(root, "problem"))
    emitted = modsched("emit", root / "data/kernels", "--as", "problem", "--machine", "skewed", "--unroll", "off")
    for line in (modsched("generate", "--tables", "gapped") + emitted).splitlines():
        validator.validate(json.loads(line))


@pytest.mark.parametrize(
    ("name", "file", "text", "command", "place"),
    [
        ("problem", "a.json", '{"zz": 1}', "schedule", []),
        ("problem", "a.json", '{"classes": {"c": {"zz": 1}}}', "schedule", ["classes"]),
        ("experiment", "a.toml", "zz = 1", "sweep --out out", []),
        ("machine", "a.toml", 'extends = "vliw4"\nzz = 1', "machine show", []),
        ("machine", "a.toml", 'extends = "vliw4"\nclasses.alu.zz = 1', "machine show", ["classes"]),
    ],
)
def test_schemas_list_every_key_that_is_read(
    root: Path, tmp_path: Path, binary: Path, name: str, file: str, text: str, command: str, place: list[str]
) -> None:
    """modsched answers an unknown key with the list of the known ones."""
    (tmp_path / file).write_text(text)
    said = subprocess.run([binary, *command.split(), file], cwd=tmp_path, capture_output=True, text=True).stderr
    keys = schema(root, name)["properties"]
    for key in place:
        keys = keys[key]["additionalProperties"]["properties"]
    layering = {"version", "extends"}
    assert set(re.findall("`(.*?)`", said.split("expected one of")[1])) - layering == set(keys) - layering
