"""The mapping to cells: its clock tree and its choice of macros."""

from pathlib import Path

import numpy as np
import pytest

from houghchip.hw.asic.liberty import read_library
from houghchip.hw.asic.memories import best_shape
from houghchip.hw.asic.netlist import CLOCK_FANOUT, Instance, Netlist

pytestmark = pytest.mark.fpga

TOY = Path(__file__).with_name("toy.lib")


def test_the_clock_tree_reaches_every_flip_flop_through_small_fan_outs():
    library = read_library([TOY])
    flops = [Instance(library.cells["FLOP"], {"CK": 2, "D": 0}) for _ in range(300)]
    netlist = Netlist(library, list(flops), {"clk": [2]}, {})
    buffers = {x.nets["Y"]: x.nets["A"] for x in netlist.instances if x.kind == "clock"}
    assert len(buffers) == 19 + 2
    assert {buffers[buffers[flop.nets["CK"]]] for flop in flops} == {2}
    assert np.bincount([*buffers.values(), *(x.nets["CK"] for x in flops)]).max() == CLOCK_FANOUT


def test_a_memory_is_built_of_whichever_is_smaller(ihp):
    def built(depth, width, single_port, save_power=True):
        return str(best_shape(ihp, depth, width, single_port, save_power))

    assert built(14, 39, False) == "None"
    assert built(256, 16, False) == "1 × RM_IHPSG13_2P_256x16_c2_bm_bist"
    assert built(256, 16, True) == "1 × RM_IHPSG13_1P_256x16_c2_bm_bist"
    assert built(512, 32, True) == "2 × RM_IHPSG13_1P_256x32_c2_bm_bist"  # larger, but less energy
    assert built(45_056, 8, True) == "3 × RM_IHPSG13_1P_2048x64_c2_bm_bist, 8 words a row"
    assert built(45_056, 8, True, save_power=False) == "11 × RM_IHPSG13_1P_4096x8_c3_bm_bist"
