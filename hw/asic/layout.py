"""What a layout tool needs beside the Verilog: constraints, and a configuration for LibreLane."""

from collections import defaultdict

from houghchip.hw.asic.gating import FEWEST_GATED
from houghchip.hw.asic.hold import HOLD_MARGIN
from houghchip.hw.asic.netlist import INPUT_SLEW, Netlist
from houghchip.hw.flow.verilog import render

FILES = "constraints.sdc", "librelane.yaml", "resets_map.v"


def layout_files(netlist: Netlist, top: str, clock_hz: float) -> dict[str, str]:
    """Return the text of each of `FILES`. They ask for clock gates if `netlist` has any."""
    macros = defaultdict(list)
    for instance in netlist.instances:
        if instance.cell.is_memory:
            macros[instance.cell.name].append(instance.name)
    gates = (instance.cell for instance in netlist.instances if instance.cell.is_clock_gate)
    given = {
        "top": top,
        "megahertz": f"{clock_hz / 1e6:.4g}",
        "period": round(1e9 / clock_hz, 2),
        "slew": INPUT_SLEW,
        "hold_margin": HOLD_MARGIN,
        "time_unit": netlist.library.nanoseconds,
        "inputs": [port for port in netlist.inputs if port != "clk"],
        "is_ihp": netlist.library.usable("state")[0].name.startswith("sg13g2_"),
        "gate": next(gates, None),
        "fewest_gated": FEWEST_GATED,
        "macros": {name: sorted(instances) for name, instances in sorted(macros.items())},
    }
    return {name: render(f"{name}.j2", given, "houghchip.hw.asic") for name in FILES}
