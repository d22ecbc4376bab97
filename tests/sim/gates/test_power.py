"""The simulation of a netlist, with its energy and its timing."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from amaranth import Cat, Module
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from houghchip.hw.asic import timing
from houghchip.hw.asic.liberty import read_library
from houghchip.hw.asic.netlist import Instance, Netlist
from houghchip.hw.asic.sources import with_macros
from houghchip.hw.asic.synthesis import synthesise
from houghchip.hw.convert import rams_of, to_verilog
from houghchip.hw.flow.tidy import tidy
from houghchip.model.errors import InputError, ToolError
from houghchip.sim.gates import power
from houghchip.sim.gates.activity import measure
from houghchip.sim.gates.simulator import Run, Script

pytestmark = pytest.mark.fpga

TOY = Path(__file__).parents[2] / "hw/asic/toy.lib"


def test_a_gated_toggling_flip_flop_comes_out_as_worked_by_hand(tmp_path):
    library = read_library([TOY])
    clk, enable, rst, ready, gated, q, d = range(2, 9)
    instances = [
        Instance(library.cells["GATE"], {"CK": clk, "E": enable, "GCK": gated}, kind="clock"),
        Instance(library.cells["FLOP"], {"CK": gated, "D": d, "Q": q}),
        Instance(library.cells["INVERTER"], {"A": q, "Y": d}),
    ]
    inputs = {"clk": [clk], "i_valid": [enable], "rst": [rst], "o_ready": [ready]}
    netlist = Netlist(library, instances, inputs, {"o_valid": [0], "o_last": [0]}, wire_pf=0.001)
    script = Script("one clock in four")
    for _ in range(12):
        script.hold(1, i_valid=1)
        script.hold(3)
    (activity,) = measure(tmp_path, netlist, script, [range(2, 22)])
    paths = timing.analyse(netlist)
    of_signals, of_clocks = power.energy(netlist, paths.slews, activity)

    # In fJ for four clocks. At 2 V a transition costs 2 fJ for each fF of pin and wire.
    root = 4 * (10 + 6 + 2 * 2 * (3 + 1))
    pulse = 5 + 3 + 2 * 2 * (2 + 1) + ((30 + 10) + (12 + 8)) / 2  # Q is 1 half the time
    assert 4000 * of_clocks.sum() == pytest.approx(root + pulse)
    at_enable = 2 * 2 * (1 + 1)
    at_q = 20 + 2 * (4 + 1)
    at_d = (1 + 2) + 2 * (1 + 1) + 2  # the inverter's own is 1 fJ, and 1 more for each fF
    assert 4000 * of_signals.sum() == pytest.approx(at_enable + at_q + at_d)
    # In ps. Q falls into 5 fF, which is past the table's end, with a slew of 60. D rises into 2 fF.
    assert 1000 * paths.period == pytest.approx((200 + 10 * 5) + (20 + 10 * 2 + 60 / 2) + 100)
    assert sum(x.cell.area for x in netlist.instances) == 5 + 10 + 2
    assert 1000 * sum(x.cell.leakage for x in netlist.instances) == pytest.approx(3 + 5 + 1)


class TwoMemories(wiring.Component):
    """Each word writes to both, or reads from both: a deep one of one port, a wide one of two."""

    def __init__(self):
        inputs = {"i_valid": 1, "i_write": 1, "i_address": 15, "i_data": 8, "o_ready": 1}
        outputs = {"o_valid": Out(1), "o_last": Out(1), "o_deep": Out(8), "o_wide": Out(40)}
        super().__init__({name: In(bits) for name, bits in inputs.items()} | outputs)

    def elaborate(self, platform):
        m = Module()
        m.submodules.deep = deep = memory.Memory(shape=8, depth=2**15, init=[])
        m.submodules.wide = wide = memory.Memory(shape=40, depth=256, init=[])
        row, reading = self.i_address[:8], self.i_valid & ~self.i_write
        for ram, output, write_at, read_at in (
            (deep, self.o_deep, self.i_address, self.i_address),
            (wide, self.o_wide, row, Cat(row[1], row[0], row[2:])),
        ):
            write, read = ram.write_port(), ram.read_port()
            m.d.comb += [write.addr.eq(write_at), write.en.eq(self.i_valid & self.i_write)]
            m.d.comb += [write.data.eq(self.i_data.replicate(5)), read.addr.eq(read_at)]
            m.d.comb += [read.en.eq(reading), output.eq(read.data)]
        m.d.sync += self.o_valid.eq(reading)
        return m


def two_memories(library):
    exported = tidy(to_verilog(TwoMemories(), "top", compact=True))
    return with_macros(exported, "top", rams_of(TwoMemories()), library)


@pytest.fixture(scope="module")
def mapped(ihp, tmp_path_factory):
    sources = two_memories(ihp)
    return synthesise(tmp_path_factory.mktemp("mapped"), sources, ihp), sources.memories


def accesses():
    """Return a script of random writes and reads and then of reads in order, and that last part."""
    script, rng, deep, wide, words = Script("accesses"), np.random.default_rng(0), {}, {}, []
    addresses = [start + n for start in (0, 2**14 - 8, 2**15 - 16) for n in range(16)]
    mixed = zip(rng.choice(addresses[:20], 400).tolist(), rng.random(400) < 0.3, strict=True)
    script.hold(1, rst=1)
    for address, write in [*((x, 1) for x in addresses), *mixed, *((x, 0) for x in addresses)]:
        data, row = int(rng.integers(256) * write), address % 256
        script.hold(1, i_valid=1, i_write=int(write), i_address=address, i_data=data)
        if write:
            deep[address], wide[row] = data, data * 0x0101010101
        else:
            words.append((deep[address], wide[row & ~3 | (0, 2, 1, 3)[row & 3]]))
    end = len(script.actions)
    script.hold(2)
    expected = dict(zip(("deep", "wide"), np.array(words).T, strict=True))
    script.runs.append(Run(expected, [], range(end + 1)))
    return script, range(end - 32, end)


def test_macros_hold_what_is_written_and_a_row_is_paid_for_once(mapped, tmp_path):
    netlist, (deep, wide) = mapped
    assert (deep.shape.banks, deep.shape.words_a_row, wide.shape.columns) == (2, 8, 5)
    script, in_order = accesses()
    (activity,) = measure(tmp_path, netlist, script, [in_order])
    energies, _ = power.energy(netlist, timing.analyse(netlist).slews, activity)
    of_deep = sum(energies[[x.cell is deep.shape.macro for x in netlist.instances]])
    read = 122.394  # pJ, in the Liberty file of the macro of 2048 × 64 bits
    assert read / 8 < of_deep < 1.1 * read / 8  # the rest is for the address pins


def test_a_clock_gate_that_never_opens_shows_in_the_output(mapped, tmp_path, monkeypatch):
    netlist, _ = mapped
    gate = next(x for x in netlist.instances if x.cell.is_clock_gate)
    monkeypatch.setitem(gate.nets, "GATE", 0)
    script, in_order = accesses()
    with pytest.raises(ToolError, match="DIFFERENT"):
        measure(tmp_path, netlist, script, [in_order])


@pytest.mark.skipif(not shutil.which("sta"), reason="needs opensta")
def test_opensta_finds_the_same_longest_path(mapped, tmp_path):
    netlist, _ = mapped
    files = {netlist.library.sources[x.cell.name].path for x in netlist.instances}
    pins = np.bincount([net for x in netlist.instances for net in x.at("input").values()])
    driven = {net for x in netlist.instances for net in x.at("output").values() if net < len(pins)}
    driven -= set(np.flatnonzero(netlist.clocks))
    commands = [
        *(f"read_liberty {file}" for file in sorted(files, reverse=True)),
        "read_verilog netlist.v; link_design top; create_clock -name clk -period 100 clk",
        "set_clock_transition 0.1 clk; set_input_transition 0.1 [all_inputs]",
        "set_input_delay -clock clk 0 {rst i_*}; set_output_delay -clock clk 0 [all_outputs]",
        *(f"set_load {pins[net] * netlist.wire_pf} [get_nets n{net}]" for net in driven),
        "report_worst_slack -digits 4",
    ]
    (tmp_path / "netlist.v").write_text(netlist.verilog("top"))
    (tmp_path / "timing.tcl").write_text("\n".join(commands))
    said = subprocess.check_output(["sta", "-exit", "timing.tcl"], cwd=tmp_path, text=True)
    slack = float(re.search(r"worst slack ([\d.]+)", said)[1])
    assert timing.analyse(netlist).period == pytest.approx(100 - slack, rel=0.02)


def test_a_large_memory_without_a_macro_is_refused():
    with pytest.raises(InputError, match="deep has 262,144 bits, too many for flip-flops"):
        two_memories(read_library([TOY]))
