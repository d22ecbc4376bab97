"""Builds a memory from SRAM macros, where that is smaller than flip-flops.

Liberty does not say what a macro's control pins do. So only macros with IHP's pins are used: port
A, and perhaps B, each with CLK, ADDR, DIN, DOUT, the enables MEN, WEN and REN, and perhaps a bit
mask BM. DOUT keeps its value until the next read.
"""

from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

from amaranth import Array, Cat, ClockDomain, Const, Instance, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from houghchip.hw.asic.liberty import Cell, Library
from houghchip.hw.signals import named

PORT_PINS = "CLK", "MEN", "WEN", "REN", "ADDR[0]", "DIN[0]", "DOUT[0]"
#: A bit in cells takes a flip-flop and its share of the multiplexer that reads it.
FLIP_FLOP_AREAS_A_BIT = 1.4
#: To save energy, a shape may exceed the smallest by the area of this many flip-flops.
SPARE_FLIP_FLOPS = 500


def ports_of(macro: Cell) -> list[str]:
    """Return the prefixes of a macro's ports. The first is for writing and the last for reading."""
    return [port for port in ("A_", "B_") if all(port + pin in macro.pins for pin in PORT_PINS)]


class Shape(NamedTuple):
    """Macros side by side for a wide word, and in banks for a deep memory."""

    macro: Cell
    columns: int
    banks: int
    #: More than one if narrow words share a row of the macro.
    words_a_row: int

    @property
    def area(self) -> float:
        return self.macro.area * self.columns * self.banks

    @property
    def access_energy(self) -> float:
        """The energy for each word, if half of the words are read in order."""
        clock = self.macro.pins[ports_of(self.macro)[-1] + "CLK"]
        most = max((x.values.max() for e in clock.energies for x in e.tables if x), default=0)
        return float(most) * self.columns * (1 + 1 / self.words_a_row) / 2

    def __str__(self) -> str:
        packing = f", {self.words_a_row} words a row" if self.words_a_row > 1 else ""
        return f"{self.columns * self.banks} × {self.macro.name}{packing}"


def best_shape(
    library: Library, depth: int, width: int, single_port: bool, save_power: bool
) -> Shape | None:
    """Return the macros for a memory, or None if none fit it or flip-flops are smaller.

    Without `save_power` they are the smallest that keep each word in a row of its own.
    """
    # With two ports, a write and a read of different words could meet in one row.
    shapes = list(_shapes(library, depth, width, single_port, packing=save_power and single_port))
    flip_flop = library.usable("state")[0].area
    in_cells = depth * width * FLIP_FLOP_AREAS_A_BIT * flip_flop
    least = min((shape.area for shape in shapes), default=in_cells)
    if in_cells <= least:
        return None
    spare = SPARE_FLIP_FLOPS * flip_flop if save_power else 0
    most = min(least + spare, in_cells)
    return min((x for x in shapes if x.area <= most), key=lambda shape: shape.access_energy)


def _shapes(
    library: Library, depth: int, width: int, single_port: bool, packing: bool
) -> Iterator[Shape]:
    for macro in library.usable("is_memory"):
        if len(ports_of(macro)) >= (1 if single_port else 2):
            rows, bits = 1 << len(macro.bus("A_ADDR")), len(macro.bus("A_DIN"))
            can_pack = packing and macro.bus("A_BM") and bits >= width
            for power in range((bits // width).bit_length() if can_pack else 1):
                yield Shape(macro, ceil(width / bits), ceil(depth / (rows << power)), 1 << power)


class MacroMemory(wiring.Component):
    """A memory of `shape`, with the `ports` of the plain `houghchip.hw.convert.Ram` it replaces.

    Only the bank that holds the address is enabled. If words share a row, a read of the row that
    is already on the macro's output leaves the macro idle.
    """

    def __init__(self, shape: Shape, ports: dict[str, int]) -> None:
        self._shape = shape
        members = {name: In(bits) for name, bits in ports.items()}
        super().__init__(members | {"read_data": Out(ports["read_data"])})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.sync = domain = ClockDomain(reset_less=True)
        m.d.comb += domain.clk.eq(self.clk)
        if hasattr(self, "addr"):
            read_addr = write_addr = self.addr
        else:
            read_addr, write_addr = self.read_addr, self.write_addr
        # A RAM has no port for an enable that is always high.
        read_en, writing = getattr(self, "read_en", Const(1)), getattr(self, "write_en", Const(1))
        macro, columns, banks, words_a_row = self._shape
        width, row_bits = len(self.read_data), len(macro.bus("A_DIN"))
        row_starts = (words_a_row - 1).bit_length()
        bank_starts = row_starts + len(macro.bus("A_ADDR"))

        reading = read_en
        read_at = Signal(len(read_addr))
        with m.If(read_en):
            m.d.sync += read_at.eq(read_addr)
        mask = Const(-1, columns * row_bits)
        if words_a_row > 1:
            # Like any register, this one starts at random. It is cleared by the first write.
            on_output = Signal()
            m.d.sync += on_output.eq(~writing & (on_output | read_en))
            same_row = read_addr[row_starts:] == read_at[row_starts:]
            reading = named(m, "reading", read_en & ~(on_output & same_row))
            slots = (writing & (write_addr[:row_starts] == n) for n in range(words_a_row))
            mask = Cat(slot.replicate(width) for slot in slots)
        data = self.write_data.replicate(words_a_row)

        rows = [Signal(columns * row_bits, name=f"bank_{n}") for n in range(banks)]
        for bank, row in enumerate(rows):
            write = writing & (write_addr[bank_starts:] == bank)
            read = reading & (read_addr[bank_starts:] == bank)
            for column in range(columns):
                low = column * row_bits
                signals: dict[str, Value] = {}
                ports = ports_of(macro)
                for port in ports:
                    writes, reads = write & (port == ports[0]), read & (port == ports[-1])
                    address = write_addr if port == ports[0] else read_addr
                    controls = {"CLK": self.clk, "MEN": writes | reads, "DLY": Const(1)}
                    controls |= {"WEN": writes, "REN": reads, "ADDR": address[row_starts:]}
                    signals |= {port + name: value for name, value in controls.items()}
                signals |= {"A_DIN": data[low:], "A_BM": mask[low:]}
                output = {f"o_{ports[-1]}DOUT": row[low : low + row_bits]}
                instance = Instance(macro.name, **_inputs(macro, signals), **output)
                m.submodules[f"macro_{bank * columns + column}"] = instance

        row = named(m, "row", Array(rows)[read_at[bank_starts:]] if banks > 1 else rows[0])
        m.d.comb += self.read_data.eq(row.word_select(read_at[:row_starts], width))
        return m


def _inputs(macro: Cell, signals: dict[str, Value]) -> dict[str, Value]:
    """Return every input of a macro, with each signal cut or padded to fit. The others are 0."""
    return {
        f"i_{name}": Cat(signals.get(name, Const(0)), Const(0, bits))[:bits]
        for name, bits in macro.ports("input").items()
    }
