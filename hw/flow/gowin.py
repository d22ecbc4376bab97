"""A guard against a fault in nextpnr's packer for Gowin.

If the carry into a chain of ALU cells comes from logic, nextpnr 0.11 puts a cell before the chain
that also passes on whatever carry reaches its place on the die. The sums then depend on the
placement (YosysHQ/nextpnr#1799). A constant carry gets a different cell, which is right.

The packer also makes the faulty cell where it splits a chain, because a carry has a second user.
So only its own result shows whether a design has one.
"""

import json
from pathlib import Path

from houghchip.model.errors import ToolError


def refuse_carries_from_logic(packed: Path) -> None:
    """Raise ToolError if nextpnr's `packed` netlist has an adder whose carry comes from logic."""
    cells = json.loads(packed.read_bytes())["modules"]["top"]["cells"]
    for name, cell in cells.items():
        if cell["parameters"].get("CIN_NETTYPE") == "LOGIC":
            raise ToolError(
                f"the adder {name} takes its carry from logic, which nextpnr miscompiles for "
                "Gowin. Feed a carry in through an extra low bit, and take a comparison from an "
                "extra high bit of the difference. No bitstream was written"
            )
