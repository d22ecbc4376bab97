"""Plays sound through a netlist of standard cells, checks its output and counts its activity."""

import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from houghchip.hw.asic.liberty import Formula, formula
from houghchip.hw.asic.memories import ports_of
from houghchip.hw.asic.netlist import Instance, Netlist
from houghchip.model.errors import InputError
from houghchip.sim.gates.power import Activity
from houghchip.sim.gates.simulator import Gates, Graph, Script

FALSE, TRUE = 0, 1


def measure(
    folder: Path, netlist: Netlist, script: Script, parts: Sequence[range]
) -> list[Activity]:
    """Run a script, and return the activity during each range of its actions.

    Raises ToolError if the netlist's output is not what the script expects.
    """
    logic = _Logic(netlist)
    marks = sorted({end for part in parts for end in (part.start, part.stop)})
    counts = Gates(folder, logic.graph()).count(script, marks)
    literals, activities = np.array(logic.literals), []
    for part in parts:
        toggles, high = (x[marks.index(part.stop)] - x[marks.index(part.start)] for x in counts)
        clocks = high[logic.running // 2]
        shares = np.column_stack([high, clocks - high]).ravel() / clocks  # by literal
        transitions = np.where(
            netlist.clocks, 2 * shares[literals], toggles[literals // 2] / clocks
        )
        accesses = {
            key: shares[access] / shares[clock] if shares[clock] else 0.0
            for key, (clock, access) in logic.accesses.items()
        }
        activities.append(Activity(transitions, shares[literals], accesses))
    return activities


class _Logic:
    """A netlist as a graph of AND gates, by the functions that its library gives.

    A clock net is 1 in the cycles that end with a pulse on it. So a clock gate is an AND gate, and
    a flip-flop or a macro acts only if the net at its clock pin is 1.
    """

    def __init__(self, netlist: Netlist) -> None:
        self._nodes = 1
        self._ands: dict[tuple[int, int], int] = {}
        self._flops: list[tuple[int, int]] = []
        #: Of each net.
        self.literals = [FALSE, TRUE] + [FALSE] * (netlist.net_count - 2)
        #: For each key of `Activity.accesses`, the clock's pulses and those that count.
        self.accesses: dict[tuple[int, str], tuple[int, int]] = {}
        self._inputs = {x: self._new(nets) for x, nets in netlist.inputs.items() if x != "clk"}
        self._outputs: dict[str, list[int]] = {}
        self.literals[netlist.inputs["clk"][0]] = TRUE
        #: A flip-flop that is 1 from the first clock on, and so counts the clocks.
        self.running = self._node()
        self._flops.append((self.running, TRUE))

        # A chip powers up at random. The simulator's flip-flops start at 0, so some are inverted.
        dice, states = random.Random(0), {}
        for number, instance in enumerate(netlist.instances):
            if instance.cell.is_memory:
                word = instance.cell.bus(ports_of(instance.cell)[-1] + "DOUT")
                self._inputs[f"macro{number}.RD_DATA"] = self._new([instance.nets[x] for x in word])
            elif instance.cell.state:
                state = self._node() ^ dice.getrandbits(1)
                states[number] = dict(zip(instance.cell.state, (state, state ^ 1), strict=False))
                self._drive_outputs(instance, states[number])
        for number, instance in enumerate(netlist.instances):
            pins = {pin: self.literals[net] for pin, net in instance.nets.items()}
            cell = instance.cell
            if cell.is_memory:
                self._add_macro(number, instance, pins)
            elif cell.state:
                self._add_flip_flop(instance, pins | states[number])
            elif cell.is_clock_gate:
                pulses = self._and(pins[cell.gate_pin("clock")], pins[cell.gate_pin("enable")])
                self.literals[instance.nets[cell.gate_pin("out")]] = pulses
            else:
                self._drive_outputs(instance, pins)
        for port, nets in netlist.outputs.items():
            self._outputs[port] = [self.literals[net] for net in nets]

    def graph(self) -> Graph:
        ands = np.array([(output, *operands) for operands, output in self._ands.items()])
        return Graph(self._nodes, ands, np.array(self._flops), self._inputs, self._outputs)

    def _node(self) -> int:
        self._nodes += 1
        return 2 * (self._nodes - 1)

    def _new(self, nets: list[int]) -> list[int]:
        for net in nets:
            self.literals[net] = self._node()
        return [self.literals[net] for net in nets]

    def _and(self, a: int, b: int) -> int:
        a, b = sorted((a, b))
        if a <= TRUE:
            return a and b
        if (a, b) not in self._ands:
            self._ands[a, b] = self._node()
        return self._ands[a, b]

    def _evaluate(self, term: Formula, pins: dict[str, int]) -> int:
        if isinstance(term, tuple):
            first = self._evaluate(term[0], pins)
            return self._and(first, self._evaluate(term[1], pins)) if term[1:] else first ^ 1
        if isinstance(term, str) and term not in pins:
            raise InputError(f"the Liberty files are damaged: a formula names no pin {term!r}")
        return pins[term] if isinstance(term, str) else int(term)

    def _drive_outputs(self, instance: Instance, pins: dict[str, int]) -> None:
        for pin, net in instance.at("output").items():
            self.literals[net] = self._evaluate(formula(instance.cell.pins[pin].function), pins)

    def _add_flip_flop(self, instance: Instance, pins: dict[str, int]) -> None:
        cell = instance.cell
        pulse, following = (
            self._evaluate(formula(x), pins) for x in (cell.clocked_on, cell.next_state)
        )
        state = pins[cell.state[0]]
        result = self._and(self._and(pulse, following) ^ 1, self._and(pulse ^ 1, state) ^ 1) ^ 1
        self._flops.append((state & ~1, result ^ state & 1))

    def _add_macro(self, number: int, instance: Instance, pins: dict[str, int]) -> None:
        macro, ports = instance.cell, ports_of(instance.cell)
        writer, reader = ports[0], ports[-1]

        def bus(name: str) -> list[int]:
            return [pins[pin] for pin in macro.bus(name)]

        write, read = (
            self._and(pins[port + "CLK"], self._and(pins[port + "MEN"], pins[port + enable]))
            for port, enable in ((writer, "WEN"), (reader, "REN"))
        )
        data = bus(writer + "DIN")
        signals = {
            "RD_EN": [read],
            "RD_ADDR": bus(reader + "ADDR"),
            "WR_EN": [self._and(write, bit) for bit in bus(writer + "BM") or [TRUE] * len(data)],
            "WR_ADDR": bus(writer + "ADDR"),
            "WR_DATA": data,
        }
        self._outputs |= {f"macro{number}.{name}": bits for name, bits in signals.items()}
        for clock in (port + "CLK" for port in ports):
            for when in filter(None, (group.when for group in macro.pins[clock].energies)):
                access = self._and(pins[clock], self._evaluate(formula(when), pins))
                self.accesses[number, when] = pins[clock], access
