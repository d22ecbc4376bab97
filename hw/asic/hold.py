"""Delays the paths that would break a hold time even with an ideal clock, as a macro's inputs do.

Every cell is taken at its fastest, and with no wire, so the result holds for any placement.
"""

from functools import cache
from itertools import count
from math import ceil, inf

from houghchip.hw.asic.liberty import Cell, Library, Pin
from houghchip.hw.asic.netlist import INPUT_SLEW, Instance

#: In ns. The constraints give this as the clock's uncertainty for hold.
HOLD_MARGIN = 0.05
#: In ns. A hold time is the longest for a signal whose slew is anything up to this.
SLOWEST_SLEW = 0.5


def delay_short_paths(instances: list[Instance], library: Library, first_new_net: int) -> None:
    """Add to `instances` a chain of delay cells before each pin whose signal may come too soon."""
    drivers = {net: x for x in instances for net in x.at("output").values()}
    least_delay = cache(_least_delay)

    @cache
    def earliest(net: int) -> float:
        if net not in drivers:  # a constant never changes, and the constraints delay a port
            return inf
        driver = drivers[net]
        if driver.has_state:
            return least_delay(driver.cell)
        inputs = map(earliest, driver.at("input").values())
        return least_delay(driver.cell) + min(inputs, default=inf)

    delay = max(library.usable("is_buffer"), key=lambda cell: least_delay(cell) / cell.area)
    (source,), (output,) = delay.named("input"), delay.named("output")
    new_nets = count(first_new_net)
    delayed: dict[int, int] = {}  # for a net, the output of the delay cell that it drives
    holds = {cell: _hold_times(cell) for cell in {x.cell for x in instances}}
    for instance in list(instances):
        for pin, hold in holds[instance.cell].items():
            net = instance.nets.get(pin)
            if net is None or earliest(net) >= hold:
                continue
            for _ in range(ceil((hold - earliest(net)) / least_delay(delay))):
                if net not in delayed:
                    delayed[net] = next(new_nets)
                    instances.append(Instance(delay, {source: net, output: delayed[net]}))
                net = delayed[net]
            instance.nets[pin] = net


def _least_delay(cell: Cell) -> float:
    arcs = (arc for name in cell.named("output") for arc in cell.pins[name].arcs)
    delays = (float(table(0.0, 0.0)) for arc in arcs for table in arc.delay if table)
    return max(min(delays, default=0.0), 0.0)


def _hold_times(cell: Cell) -> dict[str, float]:
    """Return how long after the clock each pin that has a hold time must stay, with the margin."""
    times = {name: _hold_time(cell.pins[name]) for name in cell.named("input")}
    return {name: time + HOLD_MARGIN for name, time in times.items() if time > -inf}


def _hold_time(pin: Pin) -> float:
    arcs = (arc for arc in pin.arcs if arc.kind == "hold_rising")
    tables = [table for arc in arcs for table in arc.constraint if table]
    times = (float(table(INPUT_SLEW, slew)) for table in tables for slew in (0.0, SLOWEST_SLEW))
    return max(times, default=-inf)
