"""Memories, tables and arithmetic that the recogniser's stages have in common."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Mux, Value
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out

LEVEL_BITS = 9
Size = tuple[int, int]  # a memory's depth and width


def pulse(**fields: Any) -> stream.Signature:
    """Return the signature of a stream that has no back-pressure."""
    return stream.Signature(data.StructLayout(fields), always_ready=True)


def whole_depth(words: int) -> int:
    """Round `words` up to a power of two, so that no address reads as undefined."""
    return 1 << max(words - 1, 1).bit_length()


def look_up(m: Module, name: str, shape: Any, rows: Sequence[Any], index: Value) -> Any:
    """Add a ROM of `rows`, and return `rows[index]` in the same clock."""
    m.submodules[name] = table = memory.Memory(shape=shape, depth=whole_depth(len(rows)), init=rows)
    port = table.read_port(domain="comb")
    m.d.comb += port.addr.eq(index)
    return port.data


class SinglePort(wiring.Component):
    """A memory with one address, as an iCE40's SPRAM has. A write takes the place of a read.

    `data` holds the last word that was read. A read of an SRAM takes as much energy as clocking
    several hundred flip-flops, so ask only for words that are needed. Without `spram` the memory
    stays in block RAM on every FPGA.
    """

    def __init__(self, size: Size, *, spram: bool = True) -> None:
        self._size = depth, width = size
        self._attributes = {"single_port": 1} if spram else {"no_rw_check": 1}
        controls = {"addr": In(range(depth)), "read": In(1), "write": In(1)}
        super().__init__(controls | {"w_data": In(width), "data": Out(width)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        depth, width = self._size
        m.submodules.cells = cells = memory.Memory(
            shape=width, depth=depth, init=[], attrs=self._attributes
        )
        read = cells.read_port()
        write = cells.write_port()
        m.d.comb += [
            write.addr.eq(self.addr),
            write.en.eq(self.write),
            write.data.eq(self.w_data),
            read.addr.eq(self.addr),
            read.en.eq(self.read & ~self.write),
            self.data.eq(read.data),
        ]
        return m


def at_least(value: Value, least: Value | int) -> Value:
    return Mux(value < least, least, value)


def at_most(value: Value, most: Value | int) -> Value:
    return Mux(value > most, most, value)


def saturate(value: Value, most: int) -> Value:
    """Clip a signed value to the range from -`most` to `most`, which is one under a power of two.

    Testing bits takes less logic than comparing.
    """
    bits = most.bit_length()
    assert most == (1 << bits) - 1
    negative, low, high = value[-1], value[:bits], value[bits:]
    is_outside = Mux(negative, ~high.all() | ~low.any(), high.any())
    return Mux(is_outside, Mux(negative, -most, most), value[: bits + 1].as_signed())
