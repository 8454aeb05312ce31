#!/usr/bin/env python3
"""A modulo list scheduler that speaks modsched's protocol: one JSON problem in, one JSON answer out.

modsched sweep data/kernels --out mine --scheduler 'auto,mine=exec:python3 examples/list_scheduler.py'
"""

import json
import sys
from collections import Counter
from graphlib import CycleError, TopologicalSorter
from time import perf_counter
from typing import Any

Problem = dict[str, Any]
MAX_II = 200


def needs(problem: Problem, op: dict[str, str], time: int, ii: int) -> Counter[tuple[str, int]]:
    """The units that an op issued at `time` holds, by resource and slot."""
    held: Counter[tuple[str, int]] = Counter()
    for use in problem["classes"][op["class"]].get("uses", []):
        for cycle in range(use.get("cycles", 1)):
            held[use["resource"], (time + use.get("start", 0) + cycle) % ii] += use.get("units", 1)
    return held


def in_order(problem: Problem) -> list[dict[str, str]]:
    """The ops, each after those that it depends on in its own iteration."""
    ops = {op["name"]: op for op in problem["ops"]}
    sorter: TopologicalSorter[str] = TopologicalSorter({name: [] for name in ops})
    for edge in problem["edges"]:
        if edge["distance"] == 0:
            sorter.add(edge["to"], edge["from"])
    try:
        return [ops[name] for name in sorter.static_order()]
    except CycleError:  # Edges with no latency may form a cycle.
        return list(ops.values())


def place(problem: Problem, ii: int) -> dict[str, int] | None:
    """Puts each op, in order, at the first cycle that suits the ops before it."""
    if any(ii in problem["classes"][op["class"]].get("bad_iis", []) for op in problem["ops"]):
        return None
    edges = [(edge["from"], edge["to"], edge["latency"] - edge["distance"] * ii) for edge in problem["edges"]]
    times: dict[str, int] = {}
    table: Counter[tuple[str, int]] = Counter()
    for op in in_order(problem):
        earliest = max([0] + [times[a] + gap for a, b, gap in edges if b == op["name"] and a in times])
        for time in range(earliest, earliest + ii):
            held = needs(problem, op, time, ii)
            if all(table[cell] + units <= problem["resources"][cell[0]] for cell, units in held.items()):
                table.update(held)
                times[op["name"]] = time
                break
        else:
            return None
    return times if all(times[b] >= times[a] + gap for a, b, gap in edges) else None


def answer(problem: Problem) -> dict[str, Any]:
    """Tries each II from 1 until it gives up. Its own clock leaves Python's start-up out of the time."""
    start = perf_counter()
    for ii in range(1, MAX_II + 1):
        if times := place(problem, ii):
            return {"ii": ii, "times": times, "time_us": 1e6 * (perf_counter() - start)}
    return {"status": "failed"}


if __name__ == "__main__":
    # Standard output is for answers only; print anything else with file=sys.stderr.
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), flush=True)
