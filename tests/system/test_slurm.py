"""A job array on a real Slurm. It needs root and a network namespace of its own: `unshare --net pytest ...`."""

import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/node.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MaxArraySize=4
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes=ALL Default=YES State=UP
"""


def output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True).stdout


def wait_for(is_ready: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 60
    while not is_ready():
        assert time.monotonic() < deadline, "Slurm did not start"
        time.sleep(0.2)


@pytest.fixture
def cluster(monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
    links = json.loads(output("ip", "--json", "link", "show", "up"))
    assert not any(links), "run this under `unshare --net`, so that it changes no real network"
    subprocess.check_call(["ip", "link", "set", "lo", "up"])
    # Slurm needs a second loopback address to resolve host names.
    subprocess.check_call(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"])
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        (folder / "slurm.conf").write_text(CONFIGURATION.format(host=socket.gethostname().split(".")[0], folder=folder))
        monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))

        def start(*command: str) -> None:
            stack.callback(stack.enter_context(subprocess.Popen(command)).terminate)

        subprocess.check_call(["mungekey", "--create", f"--keyfile={folder}/key"])
        files = [f"--{kind}-file={folder}/{kind}" for kind in ["key", "pid", "seed"]]
        start("munged", "--foreground", f"--socket={folder}/munge.sock", *files)
        wait_for((folder / "munge.sock").exists)
        start("slurmctld", "-D", "-c")
        start("slurmd", "-D")
        wait_for(lambda: output("sinfo", "--noheader", "--format=%t").strip() == "idle")
        yield


@pytest.mark.usefixtures("cluster")
def test_four_tasks_in_two_arrays_give_the_same_results(
    modsched: Callable[..., str], results: Callable[[str], list[dict[str, str]]], root: Path, tmp_path: Path
) -> None:
    (tmp_path / "it's.jsonl").write_text(modsched("generate", "--count", "50"))
    sweep = ["sweep", "it's.jsonl", str(root / "data/kernels"), "--scheduler", "auto,ims", "--out"]
    modsched(*sweep, "local")
    modsched("slurm", "--tasks", "4", "--max-running", "2", "--submit", "--wait", *sweep, "100%a cluster")
    expected = results("local")
    assert len(expected) > 200
    assert results("100%a cluster") == expected
    assert len(list((tmp_path / "100%a cluster/journal").iterdir())) == 4
    logs = {log.name for log in (tmp_path / "100%a cluster/slurm").glob("*.log")}
    assert logs == {"shard-1.log", "shard-2.log", "shard-3.log", "shard-3+1.log", "merge.log"}
