"""Chooses among Liberty files, and reads their cells in ns, pF, pJ, µW and µm²."""

import gzip
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from houghchip.model.edges import Floats
from houghchip.model.errors import InputError, ToolError

Group = Any  # of liberty.types
#: A pin's name, a constant, (a,) for not a, or (a, b) for a and b.
Formula = str | bool | tuple["Formula", ...]
EdgePair = tuple["Table | None", "Table | None"]  # for a rising and for a falling signal

ROOM_TEMPERATURE = 25
PREFIXES = {"f": 1e-15, "p": 1e-12, "n": 1e-9, "u": 1e-6, "m": 1e-3, "": 1.0}
#: The axis of a `Table` that each variable of a Liberty table goes to.
AXES = {
    "input_net_transition": 0,
    "input_transition_time": 0,
    "related_pin_transition": 0,
    "total_output_net_capacitance": 1,
    "constrained_pin_transition": 1,
}
SPECIAL_PURPOSES = "dont_use", "pad_cell", "is_level_shifter", "is_isolation_cell", "always_on"
#: What the parser, or a look-up in its result, raises if a file is not as the format demands.
MALFORMED = AssertionError, AttributeError, LookupError, TypeError, ValueError


class Table(NamedTuple):
    """Values by the related pin's slew, and by the load or the constrained pin's slew."""

    axes: tuple[Floats, Floats]
    values: Floats

    def __call__(self, slew: Floats | float, other: Floats | float) -> Floats:
        """Interpolate on both axes, or extrapolate from the nearest entries."""
        (i, u), (j, v) = _position(self.axes[0], slew), _position(self.axes[1], other)
        low, high = (self.values[n, j] * (1 - v) + self.values[n, j + 1] * v for n in (i, i + 1))
        return np.asarray(low * (1 - u) + high * u)


def _position(axis: Floats, at: Floats | float) -> tuple[Any, Any]:
    index = axis[1:-1].searchsorted(at)
    return index, (at - axis[index]) / (axis[index + 1] - axis[index])


class Arc(NamedTuple):
    """A `timing` group: a delay from the `related` pin, or a set-up time before it."""

    related: str
    kind: str
    sense: str
    delay: EdgePair
    slew: EdgePair
    constraint: EdgePair


class Energy(NamedTuple):
    """An `internal_power` group: the energy of a transition while `when` holds."""

    related: str
    supply: str
    when: str
    tables: EdgePair


@dataclass
class Pin:
    direction: str
    #: For a rising and for a falling signal.
    capacitance: tuple[float, float]
    function: str
    #: One of "clock", "enable", "test" and "out", on a clock gate.
    gate_role: str
    arcs: list[Arc]
    energies: list[Energy]


@dataclass(eq=False)
class Cell:
    name: str
    area: float
    leakage: float
    #: Each bit of a bus is a pin, named as in `ADDR[0]`.
    pins: dict[str, Pin]
    usable: bool = True
    is_memory: bool = False
    is_clock_gate: bool = False
    #: Of a flip-flop: the names of its state and that state's inverse, and its formulas.
    state: Sequence[str] = ()
    clocked_on: str = ""
    next_state: str = ""
    clear: str = ""
    preset: str = ""

    def named(self, direction: str) -> list[str]:
        return [name for name, pin in self.pins.items() if pin.direction == direction]

    def bus(self, name: str) -> list[str]:
        """Return the pins of a bus from its lowest bit, or none if the cell has no such bus."""
        return [f"{name}[{n}]" for n in range(sum(x.startswith(f"{name}[") for x in self.pins))]

    def ports(self, direction: str) -> dict[str, int]:
        """Return the bits of each port, where a bus is one port."""
        return Counter(name.partition("[")[0] for name in self.named(direction))

    def gate_pin(self, role: str) -> str:
        return next(name for name, pin in self.pins.items() if pin.gate_role == role)

    @property
    def is_logic(self) -> bool:
        functions = [self.pins[name].function for name in self.named("output")]
        return len(self.named("input")) > 1 and any(functions) and not self.state

    @property
    def is_buffer(self) -> bool:
        functions = [self.pins[name].function.strip("() ") for name in self.named("output")]
        return len(self.pins) == 2 and functions == self.named("input")

    @property
    def tied_to(self) -> str:
        """The "0" or "1" that a tie cell gives. For any other cell it is empty."""
        functions = [pin.function.strip("() ") for pin in self.pins.values()]
        return functions[0] if functions in (["0"], ["1"]) else ""


class Source(NamedTuple):
    """A Liberty file, and as much of it as can be told without parsing it."""

    path: Path
    was_named: bool  # and not found in a folder
    volts: float
    celsius: float
    has_flip_flops: bool
    has_memories: bool

    @property
    def corner(self) -> str:
        return f"{self.volts:g} V and {self.celsius:g} °C"


@dataclass
class Library:
    """Standard cells of one corner, and any SRAM macros."""

    #: The file that has the flip-flops.
    main: Source
    passed_over: list[Source]
    sources: dict[str, Source] = field(default_factory=dict)  # by cell
    cells: dict[str, Cell] = field(default_factory=dict)
    #: The unit of time of the main file, in which timing constraints must be given.
    nanoseconds: float = 1.0

    def usable(self, quality: str) -> list[Cell]:
        """Return the cells that have this attribute of `Cell`, smallest first."""
        # Libraries mark clock gates dont_use to keep them out of ordinary logic.
        found = (x for x in self.cells.values() if x.usable or x.is_clock_gate)
        return sorted((x for x in found if getattr(x, quality)), key=lambda cell: cell.area)


def read_library(paths: Iterable[Path]) -> Library:
    """Read Liberty files, and those under folders. Raises InputError if they cannot serve.

    Of several corners it takes the one that was named as a file, or else the typical one. Each
    macro comes from the file whose corner is nearest to that.
    """
    found = sorted((x for path in paths for x in _sources(path)), key=lambda x: x.was_named)
    sources = list({source.path.resolve(): source for source in found}.values())
    if not (candidates := [source for source in sources if source.has_flip_flops]):
        for source in sources[:1]:
            _read_cells(source)  # damage is the likelier cause
        raise InputError(
            f"there is no flip-flop in {sources[0].path}{' or the others' * (len(sources) > 1)}: "
            "give the Liberty file of the standard cells as well"
        )
    main = min(candidates, key=_preference)

    def is_needed(source: Source) -> bool:  # some libraries keep each kind of cell in its own file
        is_sibling = source.path.parent == main.path.parent and not source.has_flip_flops
        return source.has_memories or (
            source.corner == main.corner and (source.was_named or is_sibling)
        )

    def distance(source: Source) -> tuple[bool, float, float]:
        return source != main, abs(source.volts - main.volts), abs(source.celsius - main.celsius)

    needed = dict.fromkeys([main, *filter(is_needed, sources)])
    library = Library(main, [source for source in sources if source not in needed])
    for source in sorted(needed, key=distance):
        cells, nanoseconds = _read_cells(source)
        if source == main:
            library.nanoseconds = nanoseconds
        for cell in cells:
            library.sources.setdefault(cell.name, source)
            library.cells.setdefault(cell.name, cell)
    _require_fitness(library)
    return library


def _preference(source: Source) -> tuple[bool, bool, float]:
    is_typical = re.search(r"(?i)typ|(?<![a-z])tt(?![a-z])", source.path.name)
    return not source.was_named, not is_typical, abs(source.celsius - ROOM_TEMPERATURE)


def _require_fitness(library: Library) -> None:
    flip_flops = library.usable("state")
    pins = [pin for cell in flip_flops[:1] for pin in cell.pins.values()]
    needs = {
        "usable flip-flop": flip_flops,
        "buffer cell": library.usable("is_buffer"),
        "logic gate": library.usable("is_logic"),
        "areas": all(cell.area for cell in flip_flops),
        "tables of delay": any(any(arc.delay) for pin in pins for arc in pin.arcs),
        "tables of internal power": any(pin.energies for pin in pins),
    }
    for need, is_met in needs.items():
        if not is_met:
            raise InputError(f"{library.main.path} has no {need}, which the estimate needs")


def _sources(path: Path) -> Iterator[Source]:
    if not path.exists():
        raise InputError(f"there is no Liberty file or folder {path}")
    found = (x for x in path.rglob("[!.]*") if x.name.lower().endswith((".lib", ".lib.gz")))
    if not (files := sorted(filter(Path.is_file, found)) if path.is_dir() else [path]):
        raise InputError(f"the folder {path} has no Liberty file (.lib or .lib.gz)")
    for file in files:
        text = read_text(file)
        if not re.search(r"\blibrary\s*\(", text):
            # A process kit also has SPICE models with this suffix.
            if path.is_dir() and re.search(r"(?im)^\s*\.(lib|model|param|subckt)\b", text):
                continue
            raise InputError(f"{file} is not a Liberty file: it has no library group")
        volts, celsius = (
            re.search(rf'\b(?:nom_)?{name}\s*:\s*"?(-?\d*\.?\d+)', text)
            for name in ("voltage", "temperature")
        )
        if not volts:
            raise InputError(f"{file} states no supply voltage (nom_voltage): is it cut short?")
        has = (bool(re.search(rf"\b{group}\s*\(", text)) for group in ("ff", "memory"))
        temperature = float(celsius[1]) if celsius else ROOM_TEMPERATURE
        yield Source(file, file == path, float(volts[1]), temperature, *has)


def read_text(path: Path) -> str:
    content = path.read_bytes()
    try:
        content = gzip.decompress(content) if path.suffix.lower() == ".gz" else content
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def _read_cells(source: Source) -> tuple[list[Cell], float]:
    """Return a file's cells, and its unit of time in nanoseconds."""
    try:
        from liberty import parser
    except ImportError:
        raise ToolError(
            "liberty-parser is not installed. It is under the GPL, and comes with the extra "
            "`asic`: pip install 'houghchip[asic]', or `make install` in a clone"
        ) from None

    place = "its header"
    try:
        reader = _Reader(parser.parse_liberty(read_text(source.path)))
        cells = []
        for group in reader.library.get_groups("cell"):
            place = f"the cell {_plain(group.args[0])}"
            cells.append(reader.cell(group))
        return cells, reader.nanoseconds
    except parser.ExceptionWithLineNum as error:
        place = f"line {error.line_num + 1}"
    except (parser.ParserError, InputError, *MALFORMED):
        pass
    raise InputError(f"{source.path} is damaged or cut short: {place} cannot be read as Liberty")


def _plain(value: object) -> str:
    return str(value).strip('"')


def _text(group: Group, name: str, default: object = "") -> str:
    return _plain(next(iter(group.get_attributes(name)), default))


def _numbers(group: Group, name: str) -> Floats:
    words = re.split(r'[\s,"\\]+', " ".join(map(str, group[name])))
    return np.asarray_chkfinite([float(word) for word in words if word])


def _unit(text: str, symbol: str) -> float:
    ((count, prefix),) = re.findall(rf"^([\d.]+) ?([fpnum]?){symbol}$", text.lower())
    return float(count) * PREFIXES[prefix]


def _check(cell: Cell) -> None:
    """Raise on damage to a standard cell that the parser lets through, but yosys would not."""
    for text in filter(None, [cell.next_state, *(pin.function for pin in cell.pins.values())]):
        formula(text)
    for pin in cell.pins.values():
        if not pin.direction or any(x.related and x.related not in cell.pins for x in pin.arcs):
            raise ValueError("a pin lacks its direction, or is timed from one that does not exist")


class _Reader:
    """Turns the groups of one library into cells, in this module's units."""

    def __init__(self, library: Group) -> None:
        self.library = library
        self._named = {(x.group_name, _plain(x.args[0])): x for x in library.groups if x.args}
        capacitance = "".join(map(_plain, library.get("capacitive_load_unit", ["1pf"])))
        self._pf = _unit(capacitance, "f") / 1e-12
        self.nanoseconds = _unit(_text(library, "time_unit", "1ns"), "s") / 1e-9
        self._microwatts = _unit(_text(library, "leakage_power_unit", "1nW"), "w") / 1e-6
        self._pj = self._pf * _unit(_text(library, "voltage_unit", "1V"), "v") ** 2

    def cell(self, group: Group) -> Cell:
        by_state = [float(_text(x, "value")) for x in group.get_groups("leakage_power")]
        by_state = [value for value in by_state if value]  # a ground pin has rows of zeros
        usual = _text(self.library, "default_cell_leakage_power", 0)
        leakage = _text(group, "cell_leakage_power", np.mean(by_state) if by_state else usual)
        cell = Cell(
            _plain(group.args[0]),
            float(_text(group, "area", 0)),
            float(leakage) * self._microwatts,
            dict(self._pins(group)),
            usable=not any(_text(group, mark) == "true" for mark in SPECIAL_PURPOSES),
            is_memory=bool(group.get_groups("memory")),
            is_clock_gate=_text(group, "clock_gating_integrated_cell").startswith("latch_posedge"),
        )
        for flip_flop in group.get_groups("ff"):
            cell.state = [_plain(name) for name in flip_flop.args]
            cell.clocked_on = _text(flip_flop, "clocked_on")
            cell.next_state = _text(flip_flop, "next_state")
            cell.clear, cell.preset = _text(flip_flop, "clear"), _text(flip_flop, "preset")
        if cell.usable and not (group.get_groups("bus") or group.get_groups("bundle")):
            _check(cell)
        return cell

    def _pins(self, cell: Group) -> Iterator[tuple[str, Pin]]:
        for pin in cell.get_groups("pin"):
            yield from ((_plain(name), self._pin(pin)) for name in pin.args)
        for bus in cell.get_groups("bus"):
            name = _text(bus, "bus_type")
            own = (x for x in cell.get_groups("type") if _plain(x.args[0]) == name)
            shape = next(own, None) or self._named["type", name]
            members = [
                (pin, [int(n) for n in re.findall(r"[\[:](\d+)", _plain(pin.args[0]))])
                for pin in bus.get_groups("pin")
            ]
            pins: dict[tuple[Group, ...], Pin] = {}  # most bits are alike
            for bit in range(int(_text(shape, "bit_width"))):
                groups = *(pin for pin, ends in members if min(ends) <= bit <= max(ends)), bus
                pins[groups] = pins.get(groups) or self._pin(*groups)
                yield f"{_plain(bus.args[0])}[{bit}]", pins[groups]

    def _pin(self, *groups: Group) -> Pin:
        """Of the groups that describe a pin, the first to have an attribute decides it."""

        def text(name: str, default: object = "") -> str:
            return next((_text(group, name) for group in groups if name in group), str(default))

        def inner(name: str) -> Iterator[tuple[Group, str]]:
            for found in (x for group in groups for x in group.get_groups(name)):
                yield from ((found, pin) for pin in _text(found, "related_pin").split() or [""])

        def pair(group: Group, name: str, unit: float) -> EdgePair:
            rise, fall = (self._table(group, name.format(x), unit) for x in ("rise", "fall"))
            return rise, fall

        either = text("capacitance", _text(self.library, "default_input_pin_cap", 0))
        rise, fall = (float(text(f"{x}_capacitance", either)) * self._pf for x in ("rise", "fall"))
        roles = (
            x for x in ("clock", "enable", "test", "out") if text(f"clock_gate_{x}_pin") == "true"
        )
        arcs = [
            Arc(
                related,
                _text(group, "timing_type", "combinational"),
                _text(group, "timing_sense"),
                *(
                    pair(group, x, self.nanoseconds)
                    for x in ("cell_{}", "{}_transition", "{}_constraint")
                ),
            )
            for group, related in inner("timing")
        ]
        energies = [
            Energy(
                related,
                _text(group, "related_pg_pin"),
                _text(group, "when"),
                pair(group, "power" if group.get_groups("power") else "{}_power", self._pj),
            )
            for group, related in inner("internal_power")
        ]
        return Pin(
            text("direction"), (rise, fall), text("function"), next(roles, ""), arcs, energies
        )

    def _table(self, parent: Group, name: str, unit: float) -> Table | None:
        if not (found := parent.get_groups(name)):
            return None
        table, values = found[0], _numbers(found[0], "values") * unit
        axes = [np.array([0.0, 1.0])] * 2  # a table is flat along an axis that it lacks
        if values.size == 1:
            return Table((axes[0], axes[1]), np.full((2, 2), values[0]))
        kind = "power_lut_template" if name.endswith("power") else "lu_table_template"
        template = self._named[kind, _plain(table.args[0])]
        variables = [x for n in "123" if (x := _text(template, f"variable_{n}"))]
        indices = [
            _numbers(table if f"index_{n}" in table else template, f"index_{n}")
            for n in range(1, len(variables) + 1)
        ]
        known = [x in AXES and len(index) > 1 for x, index in zip(variables, indices, strict=True)]
        values = values.reshape([len(index) for index in indices])
        values = values[tuple(slice(None) if is_known else 0 for is_known in known)]
        order = []
        for variable, index, is_known in zip(variables, indices, known, strict=True):
            if is_known:
                if (np.diff(index) <= 0).any():
                    raise ValueError("an index does not rise")
                order.append(AXES[variable])
                axes[order[-1]] = index * (
                    self._pf if "capacitance" in variable else self.nanoseconds
                )
        values = values.T if order == [1, 0] else values[:, None] if order == [0] else values
        return Table((axes[0], axes[1]), np.broadcast_to(values, [len(axis) for axis in axes]))


@cache
def formula(text: str) -> Formula:
    """Return a Liberty `function` or `when` in terms of AND and NOT."""
    from lark import LarkError
    from liberty.boolean_functions import parse_boolean_function

    def convert(term: Any) -> Formula:
        if not term.args:
            return str(term) if term.is_Symbol else bool(term)
        a = convert(term.args[0])
        if (operation := term.func.__name__) == "Not":
            return (a,)
        b = convert(term.func(*term.args[1:]))
        either = (((a,), (b,)),)
        return {"And": (a, b), "Or": either, "Xor": (either, ((a, b),))}[operation]

    try:
        return convert(parse_boolean_function(re.sub(r"\\?\n", " ", text)))
    except LarkError:
        raise InputError(f"the Liberty files are damaged: {text!r} is no formula") from None
