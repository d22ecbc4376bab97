"""The energy of a netlist's activity, by the library's tables."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from houghchip.hw.asic.liberty import Energy, Formula, formula
from houghchip.hw.asic.netlist import Batch, Netlist
from houghchip.model.edges import Floats

TINY = 1e-12


class Activity(NamedTuple):
    """The mean over the clocks of a simulation."""

    #: Each net's transitions in a clock. A clock that is not gated has two.
    toggles: Floats
    #: The share of the clocks in which each net is 1, or in which a clock net pulses.
    high: Floats
    #: By a macro's number and a `when` of its clock pin: the share of that clock's pulses in which
    #: the condition holds. A macro's enables go together, so their shares cannot be multiplied.
    accesses: Mapping[tuple[int, str], float]


def energy(netlist: Netlist, slews: Floats, activity: Activity) -> tuple[Floats, Floats]:
    """Return each instance's pJ in a clock: that of its signals, and that of its clock pins.

    Each transition costs the internal energy of the cells at the net, and half of C·V². The latter
    goes to the instances whose pins and wires are the load.
    """
    of_clocks, of_signals = np.zeros((2, len(netlist.instances)))
    for batch in netlist.batches():
        for name, nets in batch.nets.items():
            pin = batch.cell.pins[name]
            each = _internal(batch, name, netlist.loads, slews, activity)
            if pin.direction == "input":
                load = np.mean(pin.capacitance) + netlist.wire_pf
                each += load * netlist.library.main.volts**2 / 2
            # What a macro's clock pin spends is the access itself.
            is_clock = netlist.clocks[nets] & (not batch.cell.is_memory)
            of_clocks[batch.numbers] += each * activity.toggles[nets] * is_clock
            of_signals[batch.numbers] += each * activity.toggles[nets] * ~is_clock
    return of_signals, of_clocks


def _internal(batch: Batch, pin: str, loads: Floats, slews: Floats, activity: Activity) -> Floats:
    """Return the mean internal energy of one transition of a pin, from all its supplies.

    An output has tables for each input that can cause it. They count as often as those toggle.
    """
    by_supply: dict[str, dict[str, list[Energy]]] = defaultdict(lambda: defaultdict(list))
    for group in batch.cell.pins[pin].energies:
        by_supply[group.supply][group.related if group.related in batch.nets else pin].append(group)
    total, load = np.zeros(len(batch.numbers)), loads[:, batch.nets[pin]].mean(axis=0)
    for by_cause in by_supply.values():
        energies, weights = [], []
        for cause, groups in by_cause.items():
            slew = slews[:, batch.nets[cause]].mean(axis=0)
            values = [sum((x(slew, load) / 2 for x in g.tables if x), 0 * load) for g in groups]
            energies.append(np.average(values, axis=0, weights=_shares(batch, groups, activity)))
            weights.append(activity.toggles[batch.nets[cause]] + TINY)
        total += np.average(energies, axis=0, weights=weights)
    return total


def _shares(batch: Batch, groups: list[Energy], activity: Activity) -> Floats:
    """Return how often each group applies. One with no condition takes what the others leave."""
    shares = np.zeros((len(groups), len(batch.numbers)))
    for row, group in zip(shares, groups, strict=True):
        if (batch.numbers[0], group.when) in activity.accesses:
            row[:] = [activity.accesses[number, group.when] for number in batch.numbers]
        elif group.when:
            row[:] = _probability(formula(group.when), batch, activity.high)
    shares[[not group.when for group in groups]] = np.maximum(1 - shares.sum(axis=0), 0)
    return shares + TINY


def _probability(term: Formula, batch: Batch, high: Floats) -> Floats | float:
    """Take the pins to be independent."""
    match term:
        case bool():
            return float(term)
        case str():
            return high[batch.nets[term]] if term in batch.nets else 0.5
        case (inverted,):
            return 1 - _probability(inverted, batch, high)
    return _probability(term[0], batch, high) * _probability(term[1], batch, high)
