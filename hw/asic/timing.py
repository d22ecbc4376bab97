"""Static timing analysis by the library's tables, with an ideal clock and lumped wires."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from houghchip.hw.asic.liberty import Arc
from houghchip.hw.asic.netlist import CONTROL, INPUT_SLEW, Batch, Netlist
from houghchip.model.edges import Floats

RISE, FALL = EDGES = 0, 1


class Timing(NamedTuple):
    #: The shortest clock period in ns, and the stage in which the longest path ends.
    period: float
    stage: str
    #: Of each net, for a rising and for a falling signal.
    slews: Floats


def analyse(netlist: Netlist) -> Timing:
    """Find the longest path. The ports change with the clock, and must settle before the next."""
    arrivals, slews = np.full((2, netlist.net_count), -np.inf), np.zeros((2, netlist.net_count))
    for nets in netlist.inputs.values():
        arrivals[:, nets], slews[:, nets] = 0, INPUT_SLEW
    for batch in netlist.batches(_ranks(netlist)):
        _propagate(batch, netlist.loads, arrivals, slews)
        for pin in batch.cell.named("output"):
            if netlist.clocks[batch.nets[pin]].all():
                arrivals[:, batch.nets[pin]] = 0

    paths = [(arrivals[:, nets].max(), CONTROL) for nets in netlist.outputs.values()]
    for cell, numbers, pins in netlist.batches():
        for pin in cell.named("input"):
            for arc in (x for x in cell.pins[pin].arcs if x.kind == "setup_rising"):
                for edge, table in enumerate(arc.constraint):
                    if table:
                        setup = table(slews[RISE, pins[arc.related]], slews[edge, pins[pin]])
                        ends = arrivals[edge, pins[pin]] + setup
                        paths.append((ends.max(), netlist.instances[numbers[ends.argmax()]].stage))
    period, stage = max(paths)
    return Timing(float(period), stage, slews)


def _ranks(netlist: Netlist) -> list[int]:
    """Rank the clock tree from its root, then the registers, and then the logic by its depth."""
    ranks, depths, registers = [], [0] * netlist.net_count, len(netlist.instances)
    for instance in netlist.instances:
        in_tree = instance.kind == "clock"
        nets = (x for x in instance.at("input").values() if netlist.clocks[x] or not in_tree)
        depth = 0 if instance.has_state else 1 + max((depths[net] for net in nets), default=0)
        ranks.append(depth if in_tree else registers + depth)
        for net in instance.at("output").values():
            depths[net] = depth
    return ranks


def _propagate(batch: Batch, loads: Floats, arrivals: Floats, slews: Floats) -> None:
    for pin in batch.cell.named("output"):
        output = batch.nets[pin]
        for arc in batch.cell.pins[pin].arcs:
            for edge in EDGES:
                if (delay := arc.delay[edge]) is None or arc.related not in batch.nets:
                    continue
                source, load = batch.nets[arc.related], loads[edge, output]
                for cause in _causes(arc, edge):
                    start, slew = arrivals[cause, source], slews[cause, source]
                    arrival = start + delay(slew, load)
                    arrivals[edge, output] = np.maximum(arrivals[edge, output], arrival)
                    if table := arc.slew[edge]:
                        worst = np.where(start > -np.inf, table(slew, load), 0)  # not of a constant
                        slews[edge, output] = np.maximum(slews[edge, output], worst)


def _causes(arc: Arc, edge: int) -> Sequence[int]:
    """Return the edges of an arc's related pin that can cause this edge of its output."""
    by_kind = {"rising_edge": [RISE], "falling_edge": [FALL]}
    by_sense = {"positive_unate": [edge], "negative_unate": [1 - edge]}
    return by_kind.get(arc.kind) or by_sense.get(arc.sense, EDGES)
