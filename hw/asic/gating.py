"""Gates the clocks of a netlist of yosys's single-bit cells, as `write_json` gives it.

yosys's own `clockgate` makes only one level of gates, all of which then load the running clock.
"""

from collections import defaultdict
from itertools import count

from houghchip.hw.asic.liberty import Cell
from houghchip.hw.asic.netlist import CLOCK_FANOUT, Json, Label, unused_net

#: A gate that runs takes about as much energy as one flip-flop, and does not pay for fewer.
FEWEST_GATED = 3


def gate_clocks(module: Json, gate: Cell) -> None:
    """Put `gate` before the flip-flops that share an enable, and another before a stage's gates."""
    new_nets = count(unused_net(module))
    clock_pin, enable_pin, output_pin = map(gate.gate_pin, ("clock", "enable", "out"))

    def add(cell: Json, output: str) -> list[int]:
        cell["connections"][output] = nets = [next(new_nets)]
        module["cells"][f"$gating${nets[0]}"] = cell
        return nets

    def add_gate(stage: str, cells: list[Json], their_clock: str, enable: list[int]) -> Json:
        pins: Json = {name: ["0"] for name in gate.named("input")}  # such as a scan enable
        pins |= {clock_pin: cells[0]["connections"][their_clock], enable_pin: enable}
        label = {"src": str(Label(stage, "clock"))}
        added = {"type": gate.name, "connections": pins, "attributes": label}
        gated = add(added, output_pin)
        for cell in cells:
            cell["connections"][their_clock] = gated
        return added

    by_enable, by_stage = defaultdict(list), defaultdict(list)
    for cell in module["cells"].values():
        if cell["type"] == "$_DFFE_PP_":
            by_enable[Label.of(cell).stage, cell["connections"]["E"][0]].append(cell)
    for (stage, enable), flip_flops in by_enable.items():
        if len(flip_flops) >= FEWEST_GATED:
            by_stage[stage].append(add_gate(stage, flip_flops, "C", [enable]))
            for cell in flip_flops:
                cell["type"] = "$_DFF_P_"
                del cell["connections"]["E"]

    for stage, gates in by_stage.items():
        for first in range(0, len(gates), CLOCK_FANOUT):
            group = gates[first : first + CLOCK_FANOUT]
            if len(group) >= FEWEST_GATED:
                enables = {"A": [cell["connections"][enable_pin][0] for cell in group]}
                widths = {"A_WIDTH": len(group), "A_SIGNED": 0, "Y_WIDTH": 1}
                either = {"type": "$reduce_or", "parameters": widths, "connections": enables}
                add_gate(stage, group, clock_pin, add(either, "Y"))
