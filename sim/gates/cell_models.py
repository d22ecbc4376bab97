"""Verilog models of a netlist's cells, from the functions in their Liberty files."""

from houghchip.hw.asic.liberty import Cell, Formula, formula
from houghchip.hw.asic.memories import ports_of
from houghchip.hw.asic.netlist import Netlist
from houghchip.hw.asic.sources import Sources

HEADER = """\
// Written by houghchip asic, from the Liberty files: the cells of netlist.v, with no delays.
// As on a chip, every flip-flop and every word of a macro powers up at random.
`timescale 1ns / 1ps
"""


def cell_models(netlist: Netlist, sources: Sources) -> str:
    """Return a module for each kind of cell in `netlist`, and for each macro in `sources`."""
    cells = {instance.cell.name: instance.cell for instance in netlist.instances}
    # Synthesis drops a RAM that is never read, but the sources still have its macros.
    cells |= {x.shape.macro.name: x.shape.macro for x in sources.memories if x.shape}
    return "\n".join([HEADER, *(_module(cells[name]) for name in sorted(cells))])


def _module(cell: Cell) -> str:
    ports = []
    for direction in "input", "output":
        for name, bits in cell.ports(direction).items():
            span = f"[{bits - 1}:0] " if cell.bus(name) else ""
            ports.append(f"{direction} {span}{name}")
    if cell.is_memory:
        body = _macro(cell)
    elif cell.is_clock_gate:
        body = _clock_gate(cell)
    elif cell.state:
        body = _flip_flop(cell) + _outputs(cell)
    else:
        body = _outputs(cell)
    lines = "".join(f"  {line}\n" for line in body)
    return f"module {cell.name} ({', '.join(ports)});\n{lines}endmodule\n"


def _expression(term: Formula) -> str:
    match term:
        case bool():
            return f"1'b{int(term)}"
        case str():
            return term
        case (inverted,):
            return f"(~{_expression(inverted)})"
    return f"({_expression(term[0])} & {_expression(term[1])})"


def _outputs(cell: Cell) -> list[str]:
    functions = {name: formula(cell.pins[name].function) for name in cell.named("output")}
    return [f"assign {name} = {_expression(function)};" for name, function in functions.items()]


def _flip_flop(cell: Cell) -> list[str]:
    state, inverse = cell.state
    lines = [f"reg {state};", f"wire {inverse} = ~{state};", f"initial {state} = $random;"]
    events, choices = [f"posedge {_expression(formula(cell.clocked_on))}"], ""
    for name, condition, value in ("clear", cell.clear, 0), ("preset", cell.preset, 1):
        if condition:
            lines.append(f"wire {name} = {_expression(formula(condition))};")
            events.append(f"posedge {name}")
            choices += f"if ({name}) {state} <= {value}; else "
    following = _expression(formula(cell.next_state))
    return [*lines, f"always @({' or '.join(events)}) {choices}{state} <= {following};"]


def _clock_gate(cell: Cell) -> list[str]:
    clock, output = cell.gate_pin("clock"), cell.gate_pin("out")
    enables = [name for name, pin in cell.pins.items() if pin.gate_role in ("enable", "test")]
    return [
        "wire latched;",
        f"assign latched = {clock} ? latched : {' | '.join(enables)};",
        f"assign {output} = {clock} & latched;",
    ]


def _macro(cell: Cell) -> list[str]:
    """Liberty has no function for a macro. This is the use that `hw.asic.memories` makes of one."""
    writer, reader = ports_of(cell)[0], ports_of(cell)[-1]
    rows, bits = 1 << len(cell.bus("A_ADDR")), len(cell.bus("A_DIN"))
    noise = f"{{{bits // 32 + 1}{{$random}}}}"
    mask = f"{writer}BM" if cell.bus(f"{writer}BM") else f"{{{bits}{{1'b1}}}}"
    row = f"rows[{writer}ADDR]"
    return [
        f"reg [{bits - 1}:0] rows [0:{rows - 1}];",
        f"reg [{bits - 1}:0] held;",
        "integer n;",
        f"initial for (n = 0; n < {rows}; n = n + 1) rows[n] = {noise};",
        f"initial held = {noise};",
        f"always @(posedge {writer}CLK)",
        f"  if ({writer}MEN & {writer}WEN) {row} <= ({row} & ~{mask}) | ({writer}DIN & {mask});",
        f"always @(posedge {reader}CLK)",
        f"  if ({reader}MEN & {reader}REN) held <= rows[{reader}ADDR];",
        f"assign {reader}DOUT = held;",
    ]
