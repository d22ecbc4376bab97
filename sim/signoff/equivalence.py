"""Proves with ABC's model checker that a mutant's outputs never differ from the fault-free core's.

The two cores share every flip-flop that the mutant was never seen to disturb, and the proof must
show that it never does. What is left to prove is then near the fault, and takes a second or so.
A RAM may return any word, the same to both cores, so what they ask of it counts as an output.
"""

import re
import shutil
import subprocess
from collections.abc import Iterator, Set
from pathlib import Path

import numpy as np

from houghchip.model.errors import ToolError
from houghchip.sim.gates.simulator import MEANINGFUL_WHEN, SELECT, Graph

#: The input that lets a script hold a register's bits at 1. It is no part of the core.
FORCE = "force"
METHOD = "strash; orpos; scleanup; pdr -T 10"


def is_equivalent(folder: Path, graph: Graph, mutant: int, disturbed: Set[int]) -> bool:
    """Return whether no inputs, for any number of clocks from power-up, can show this mutant.

    `disturbed` has rows of `graph.flops`. If it lacks one, the proof fails.
    """
    if not shutil.which("berkeley-abc"):
        raise ToolError("ABC is missing: apt install berkeley-abc")
    (folder / "miter.blif").write_text("\n".join(_miter(graph, mutant, sorted(disturbed))))
    command = ["berkeley-abc", "-q", f"read_blif miter.blif; {METHOD}"]
    log = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    (folder / f"proof-{mutant}.log").write_text(log)
    return "Property proved" in log


def _miter(graph: Graph, mutant: int, disturbed: list[int]) -> Iterator[str]:
    """Yield the BLIF of both cores, with an output for each way in which they could differ."""
    select, forced = graph.inputs[SELECT], graph.inputs.get(FORCE, [])
    # A wire is named by its literal, and `twin` has the mutant's literal for each of the core's.
    twin = np.arange(2 * graph.nodes)
    own = np.concatenate([graph.ands[:, 0], graph.flops[disturbed, 0], select])
    twin[[own, own + 1]] += 2 * graph.nodes

    free = {x for port in graph.inputs.values() for x in port} - {*select, *forced}
    yield from (".model miter", f".inputs {' '.join(map(str, sorted(free)))}")
    yield from (f".names {literal}\n0" for literal in (0, *select, *forced))
    yield from (f".names {twin[literal]}\n{mutant >> n & 1}" for n, literal in enumerate(select))
    for out, a, b in np.concatenate([graph.ands, twin[graph.ands]]).tolist():
        yield f".names {a & ~1} {b & ~1} {out}\n{~a & 1}{~b & 1} 1"
    for out, fresh in np.concatenate([graph.flops, twin[graph.flops[disturbed]]]).tolist():
        yield f".latch next{out} {out} 0\n.names {fresh & ~1} next{out}\n{~fresh & 1} 1"

    watched = [(fresh, [1]) for fresh in np.delete(graph.flops[:, 1], disturbed).tolist()]
    for name, port in graph.outputs.items():
        watched += [(literal, graph.outputs.get(_qualifier(name), [1])) for literal in port]
    for n, (literal, enables) in enumerate(watched):
        if twin[literal] != literal:
            # The rows of `seen` say when it is 0.
            wires, off = zip(*((x & ~1, x & 1) for x in set(enables)), strict=True)
            yield f".names {' '.join(map(str, wires))} seen{n}\n{''.join(map(str, off))} 0"
            yield f".names seen{n} {literal & ~1} {twin[literal] & ~1} differs{n}\n101 1\n110 1"
            yield f".outputs differs{n}"
    yield ".end"


def _qualifier(port: str) -> str:
    """Return the output of which a bit must be high for this one to mean anything, if any."""
    if access := re.fullmatch(r"(.*(?:RD|WR))_(?:ADDR|DATA)", port):
        return f"{access[1]}_EN"
    is_field = port.startswith("o_") and port != "o_valid"
    return "o_valid" if is_field else MEANINGFUL_WHEN.get(port, "")
