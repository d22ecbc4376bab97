"""A netlist of a library's cells, with an estimate of its wires and of its tree of clocks."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from houghchip.hw.asic.liberty import Cell, Library
from houghchip.model.edges import Floats, Integers

Json = dict[str, Any]  # a module or a cell, as yosys writes it

KINDS = "clock", "logic", "memory"
#: The stage of all that is in no other.
CONTROL = "control"
#: The most clock pins that one buffer or gate drives.
CLOCK_FANOUT = 16
#: The most pins that one tie cell holds at a constant.
TIE_FANOUT = 10
#: Each input pin adds a wire that is this many times as long as the side of a square flip-flop.
WIRE_LENGTH = 1.5
WIRE_PF_A_MICRON = 0.0002
#: The slew of the ports, in ns.
INPUT_SLEW = 0.1


class Label(NamedTuple):
    """Where a cell belongs. It passes through yosys as `src`, the one attribute that all keep."""

    stage: str
    kind: str

    @classmethod
    def of(cls, cell: Json) -> "Label":
        sources = cell.get("attributes", {}).get("src", "").split("|")
        labels = (cls(*x.split(",")) for x in sources if x.partition(",")[2] in KINDS)
        return next(labels, cls(CONTROL, "logic"))

    def __str__(self) -> str:
        return ",".join(self)


def unused_net(module: Json) -> int:
    """Return a number above those of all the nets of a module."""
    bits = (bit for net in module["netnames"].values() for bit in net["bits"])
    return 1 + max(bit for bit in bits if isinstance(bit, int))


@dataclass(eq=False)
class Instance:
    cell: Cell
    #: The number of the net at each pin that has one. Nets 0 and 1 are those constants.
    nets: dict[str, int]
    stage: str = CONTROL
    kind: str = "logic"
    #: Only a macro keeps its name from the source, by which a floor plan places it.
    name: str = ""

    @property
    def has_state(self) -> bool:
        return bool(self.cell.state) or self.cell.is_memory

    def at(self, direction: str) -> dict[str, int]:
        return {x: net for x, net in self.nets.items() if self.cell.pins[x].direction == direction}


class Batch(NamedTuple):
    """Instances of one cell, to be worked out together."""

    cell: Cell
    numbers: Integers
    nets: dict[str, Integers]


class Netlist:
    """Takes cells whose clock is the port `clk`, and adds tie cells and a tree of clock buffers.

    The tree is not balanced. It only stands for the load of the one that a layout tool will build,
    so `verilog` leaves it out. A gate of logic is put in the stage of a register that it feeds.
    `wire_pf` is the capacitance that each input pin's wire adds to a net.

    Attributes
    ----------
    instances : list of Instance
        Each comes after those that drive it, unless they are flip-flops or macros.
    clocks : ndarray of bool
        Which nets carry a clock.
    loads : ndarray, shaped (2, nets)
        The capacitance of each net, for a rising and for a falling signal.
    """

    def __init__(
        self,
        library: Library,
        instances: list[Instance],
        inputs: dict[str, list[int]],
        outputs: dict[str, list[int]],
        wire_pf: float | None = None,
    ) -> None:
        self.library, self.instances = library, instances
        self.inputs, self.outputs = inputs, outputs
        usual_wire = WIRE_LENGTH * sqrt(library.usable("state")[0].area) * WIRE_PF_A_MICRON
        self.wire_pf = usual_wire if wire_pf is None else wire_pf
        in_use = [*inputs.values(), *(x.nets.values() for x in instances)]
        self.net_count = 1 + max(net for nets in in_use for net in nets)
        self._add_ties()
        #: For the output of each clock buffer, the port or the clock gate that is behind it.
        self._unbuffered: dict[int, int] = {}
        clocks = self._add_clock_tree()
        for instance in instances:
            for pin in instance.cell.named("output"):
                if pin not in instance.nets:
                    instance.nets[pin] = self._new_net()
        self.clocks = np.isin(np.arange(self.net_count), clocks)
        self.instances = list(self._in_order())
        self.loads: Floats = np.zeros((2, self.net_count))
        for cell, _, nets in self.batches():
            for pin in cell.named("input"):
                pins = np.bincount(nets[pin], minlength=self.net_count)
                self.loads += np.outer(np.add(cell.pins[pin].capacitance, self.wire_pf), pins)

    def batches(self, ranks: list[int] | None = None) -> Iterator[Batch]:
        """Yield the instances by their cell and, if each is given a rank, in order of rank."""
        keys = [(ranks[n] if ranks else 0, x.cell.name) for n, x in enumerate(self.instances)]
        for _, alike in groupby(sorted(range(len(keys)), key=keys.__getitem__), keys.__getitem__):
            numbers = list(alike)
            members = [self.instances[n] for n in numbers]
            nets = {pin: np.array([x.nets[pin] for x in members]) for pin in members[0].nets}
            yield Batch(members[0].cell, np.array(numbers), nets)

    def _new_net(self) -> int:
        self.net_count += 1
        return self.net_count - 1

    def _add_ties(self) -> None:
        """Drive the constant pins and ports from tie cells, if the library has them."""
        for constant in 0, 1:
            cells = [x for x in self.library.usable("tied_to") if x.tied_to == str(constant)]
            if not cells:
                continue
            (output,) = cells[0].pins
            # Each place is a pin among an instance's nets, or a bit among those of a port.
            places: list[tuple[Any, str | int]] = []
            for instance in sorted(self.instances, key=lambda x: x.stage):
                pins = (pin for pin, net in instance.nets.items() if net == constant)
                places += [(instance.nets, pin) for pin in pins]
            for bits in self.outputs.values():
                places += [(bits, n) for n, net in enumerate(bits) if net == constant]
            for first in range(0, len(places), TIE_FANOUT):
                tied = self._new_net()
                self.instances.append(Instance(cells[0], {output: tied}))
                for nets, place in places[first : first + TIE_FANOUT]:
                    nets[place] = tied

    def _add_clock_tree(self) -> list[int]:
        """Buffer each clock until no net has too many pins, and return all the clock nets."""
        gates = [x for x in self.instances if x.cell.is_clock_gate]
        clocks = [*self.inputs["clk"], *(x.nets[x.cell.gate_pin("out")] for x in gates)]
        sinks: dict[int, list[tuple[Instance, str]]] = {net: [] for net in clocks}
        for instance in sorted(self.instances, key=lambda x: x.stage):
            for pin, net in instance.at("input").items():
                sinks.get(net, []).append((instance, pin))

        buffer = min(self.library.usable("is_buffer"), key=self._area_by_delay)
        (source,), (output,) = buffer.named("input"), buffer.named("output")
        for root, pins in sinks.items():
            while len(pins) > CLOCK_FANOUT:
                count, buffers = -(-len(pins) // CLOCK_FANOUT), []
                for n in range(count):
                    driven = pins[n * len(pins) // count : (n + 1) * len(pins) // count]
                    clocks.append(self._new_net())
                    self._unbuffered[clocks[-1]] = root
                    for instance, pin in driven:
                        instance.nets[pin] = clocks[-1]
                    nets = {source: root, output: clocks[-1]}
                    buffers.append(Instance(buffer, nets, driven[0][0].stage, "clock"))
                self.instances += buffers
                pins = [(instance, source) for instance in buffers]
        return clocks

    def _area_by_delay(self, buffer: Cell) -> float:
        flip_flop = self.library.usable("state")[0]
        pin = max(max(flip_flop.pins[x].capacitance) for x in flip_flop.named("input"))
        load = CLOCK_FANOUT * (pin + self.wire_pf)
        tables = (x for pin in buffer.pins.values() for arc in pin.arcs for x in arc.delay if x)
        return buffer.area * max((float(x(INPUT_SLEW, load)) for x in tables), default=np.inf)

    def _in_order(self) -> Iterator[Instance]:
        """Walk back from each register, and give the logic on the way that register's stage."""
        stateless = (x for x in self.instances if not x.has_state)
        unvisited = {net: x for x in stateless for net in x.at("output").values()}
        registers = sorted((x for x in self.instances if x.has_state), key=lambda x: x.stage)
        ports = [net for nets in self.outputs.values() for net in nets]
        ends = [(x, x.stage, x.at("input").values()) for x in registers]
        for register, stage, nets in (*ends, (None, CONTROL, ports)):
            path = [(register, stage, iter(nets))]
            while path:
                instance, stage, remaining = path[-1]
                if driver := next((unvisited[x] for x in remaining if x in unvisited), None):
                    for net in driver.at("output").values():
                        del unvisited[net]
                    if driver.kind != "clock":
                        driver.stage = stage
                    path.append((driver, driver.stage, iter(driver.at("input").values())))
                else:
                    path.pop()
                    if instance:
                        yield instance

    def verilog(self, top: str) -> str:
        """Return one module, with an ideal clock. An instance is named after its stage."""
        instances = [x for x in self.instances if x.kind != "clock" or x.cell.is_clock_gate]
        names = {0: "1'b0", 1: "1'b1"}
        for port, nets in self.inputs.items():
            names |= dict(zip(nets, _bits(port, nets), strict=True))
        wires = sorted({net for x in instances for net in x.at("output").values()})
        names |= {net: f"n{net}" for net in wires}
        names |= {net: names[root] for net, root in self._unbuffered.items()}

        def joined(nets: list[int]) -> str:
            text = ", ".join(names[net] for net in reversed(nets))
            return f"{{{text}}}" if len(nets) > 1 else text

        lines = [
            f"// Written by houghchip asic, in the cells of {self.library.main.path.name!a}",
            "// The clock has its gates but no buffers: a layout tool must build its tree.",
            f"module {top} ({', '.join(self.inputs | self.outputs)});",
        ]
        for direction, ports in ("input", self.inputs), ("output", self.outputs):
            for port, nets in ports.items():
                span = f"[{len(nets) - 1}:0] " if len(nets) > 1 else ""
                lines.append(f"  {direction} {span}{port};")
        lines += [f"  wire n{net};" for net in wires]
        for number, instance in enumerate(instances):
            buses = defaultdict(list)
            for pin in instance.cell.pins:
                if pin in instance.nets:
                    buses[pin.partition("[")[0]].append(instance.nets[pin])
            pins = ", ".join(f".{bus}({joined(nets)})" for bus, nets in buses.items())
            name = f"\\{instance.name} " if instance.name else f"{instance.stage}_{number}"
            lines.append(f"  {instance.cell.name} {name} ({pins});")
        for port, nets in self.outputs.items():
            for bit, net in zip(_bits(port, nets), nets, strict=True):
                lines.append(f"  assign {bit} = {names[net]};")
        return "\n".join([*lines, "endmodule\n"])


def _bits(port: str, nets: list[int]) -> list[str]:
    return [f"{port}[{n}]" for n in range(len(nets))] if len(nets) > 1 else [port]
