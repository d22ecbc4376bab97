"""Plants faults in a core's gates with `yosys mutate`, and finds out what each of them does.

A mutant is caught by the stimulus, or proved never to change an output, or explained in
survivors.md, beside this file. Any other shows a gap in the stimulus.
"""

import hashlib
import json
import random
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from amaranth.lib import wiring

from houghchip.hw.convert import to_rtlil
from houghchip.hw.cores import Flat
from houghchip.hw.flow import toolchain
from houghchip.sim.gates.simulator import SELECT, Gates, Script, read_graph
from houghchip.sim.signoff.equivalence import FORCE, is_equivalent

# To single gates, ROMs included. The RAMs become ports, and the simulator plays their part.
# `mutate` loses a flip-flop's initial value, so `zinit` first makes each of them 0.
SYNTHESIS = (
    "read_rtlil core.il; hierarchy -top top; proc -norom; flatten; opt_clean; memory_collect; "
    "memory_map r:WR_PORTS=0; expose -evert t:$mem_v2; opt; wreduce; alumacc; opt -fast -full; "
    "techmap; opt -fast; abc; opt -fast; zinit; write_json named.json; opt_clean -purge"
)
SURVIVORS = Path(__file__).with_name("survivors.md")
PROVED, EXPLAINED, MISSED = "proved equivalent", f"explained in {SURVIVORS.name}", "missed"


class Subject(NamedTuple):
    """A core to mutate. A script's input `force` holds bits of the registers `forced` at 1."""

    core: wiring.Component
    mutants: int
    scripts: Iterable[Script]
    forced: Sequence[str] = ()
    #: A script with other samples in each lane. It runs for one mutant at a time, so it comes last.
    last_resort: Script | None = None


class Mutant(NamedTuple):
    key: str  # names it in survivors.md. A change to the core changes every key
    fault: str
    fate: str  # "caught by" a script, PROVED, EXPLAINED or MISSED


def mutate(folder: Path, subject: Subject) -> list[Mutant]:
    """Plant faults in a core, and return what became of each."""
    commands = _choose_faults(folder, subject)
    netlist = json.loads((folder / "named.json").read_text())["modules"]["top"]
    select = f"-ctrl {SELECT} {len(commands).bit_length()}"
    (folder / "mutants.ys").write_text("".join(f"{x} {select} {n}\n" for n, x in commands.items()))
    (folder / "force.ys").write_text(_force(netlist, subject.forced))
    graph = read_graph(folder, "read_rtlil synthesised.il; script mutants.ys; script force.ys")
    gates = Gates(folder, graph)

    fates, alive = dict.fromkeys(commands, MISSED), list(commands)
    for script in subject.scripts:
        survivors = gates.run(script, alive)
        fates |= dict.fromkeys(set(alive) - set(survivors), f"caught by {script.name}")
        alive = survivors

    if subject.last_resort:
        gates.run(subject.last_resort)  # raises ToolError unless the fault-free core passes

    keys = {n: hashlib.sha256(command.encode()).hexdigest()[:6] for n, command in commands.items()}
    for number in alive:
        if f"`{keys[number]}`" in SURVIVORS.read_text():
            fates[number] = EXPLAINED
        elif is_equivalent(folder, graph, number, gates.disturbed[number]):
            fates[number] = PROVED
        elif subject.last_resort and gates.fails(subject.last_resort, number):
            fates[number] = f"caught by {subject.last_resort.name}"
    return [Mutant(keys[n], _describe(netlist, x), fates[n]) for n, x in commands.items()]


def _choose_faults(folder: Path, subject: Subject) -> dict[int, str]:
    """Synthesise the core, and return yosys's command for each mutant, by its number from 1."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "core.il").write_text(to_rtlil(Flat(subject.core)))
    listing = f"mutate -list {2 * subject.mutants} -seed 1 -o all.ys; write_rtlil synthesised.il"
    toolchain.run("yosys", "-l", "synthesis.log", "-p", f"{SYNTHESIS}; {listing}", cwd=folder)
    # The simulator steps in whole clocks, so a fault in a flip-flop's clock would never show.
    listed = [x for x in (folder / "all.ys").read_text().splitlines() if "-port C " not in x]
    return dict(enumerate(random.Random(0).sample(listed, subject.mutants), start=1))


def _force(netlist: dict[str, Any], registers: Sequence[str]) -> str:
    """Return the commands that add the input `force`, with a bit for each of the registers'."""
    bits = [bit for name in registers for bit in netlist["netnames"][name]["bits"]]
    return "".join(
        f"mutate -mode const1 -module top -cell {name} -port {port} -portbit 0 "
        f"-ctrl {FORCE}[{n}] 1 1\n"
        for n, bit in enumerate(bits)
        for name, cell in netlist["cells"].items()
        for port in "QY"
        if cell["connections"].get(port) == [bit]
    )


def _describe(netlist: dict[str, Any], command: str) -> str:
    options = dict(re.findall(r"-(\w+) (\S+)", command))
    wire = f"{options['wire']}[{options['wirebit']}]" if "wire" in options else options["cell"]
    cell = netlist["cells"][options["cell"]]["type"].strip("$_")
    return f"{options['mode']} on port {options['port']} of {cell} at {wire}"
