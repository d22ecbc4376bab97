"""Synthesised and routed netlists give the golden edges, and planted faults are found."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from houghchip.hw.board.boardfile import find_board
from houghchip.hw.board.circuits import Circuit
from houghchip.hw.cores import LoadableCore, vectors
from houghchip.hw.flow import bitstream
from houghchip.hw.flow.verilog import core_verilog
from houghchip.model.config import ArraySize, ChipConfig
from houghchip.model.errors import ToolError
from houghchip.model.golden import find_edges
from houghchip.sim.signoff import netlist

pytestmark = pytest.mark.fpga
needs_icestorm = pytest.mark.skipif(not shutil.which("icebox_vlog"), reason="needs fpga-icestorm")

DEFAULT = ChipConfig()
CORNERS = vectors.corners(DEFAULT)
# Only samples just below a limit show an adder whose carry input is stuck at 1.
RAMPS = np.concatenate([CORNERS["every count"][:300], CORNERS["every class, one below"][-150:]])
TINY = ChipConfig(centre_hz=2700, classes=6, threshold=1)
SIGNAL = vectors.rough_edges(TINY, 2000, seed=0)


def test_the_signals_have_edges():
    assert len(find_edges(DEFAULT, RAMPS)) > 10 and len(find_edges(TINY, SIGNAL)) > 100


def test_the_ecp5_netlist_gives_the_golden_edges(tmp_path):
    netlist.synthesise_for_ecp5(tmp_path, core_verilog(TINY))
    netlist.check_core(tmp_path, netlist.ECP5_CELLS, TINY, SIGNAL)
    with pytest.raises(ToolError, match="the edges are DIFFERENT"):
        netlist.check_core(tmp_path, netlist.ECP5_CELLS, replace(TINY, threshold=2), SIGNAL)


@needs_icestorm
def test_the_ice40_bitstream_gives_the_golden_edges(icestick_build, monkeypatch):
    unpacked = netlist._board_netlist(find_board("icestick"), icestick_build.folder)
    monkeypatch.setattr(netlist, "_board_netlist", lambda *_: unpacked)  # once for both checks
    netlist.check_board(icestick_build.folder, DEFAULT, RAMPS)
    monkeypatch.setattr(netlist, "find_edges", lambda *given: find_edges(*given)[1:])
    with pytest.raises(ToolError, match="DIFFERENT from the golden"):
        netlist.check_board(icestick_build.folder, DEFAULT, RAMPS)


@needs_icestorm
def test_a_fault_in_the_ice40_bitstream_is_found(tmp_path):
    class OneLagShort(Circuit):
        """It tells the host that it is the array asked for, but takes its settings too soon."""

        def component(self):
            return LoadableCore(ArraySize(41, 32))

    bitstream.build(OneLagShort(find_board("icestick"), DEFAULT), tmp_path)
    with pytest.raises(ToolError, match=r"marked \[\(452, 0, 0\)\] as the end of 450 samples"):
        netlist.check_board(tmp_path, DEFAULT, RAMPS)


def test_the_routed_gowin_netlist_gives_the_golden_edges(tmp_path):
    bitstream.build(Circuit(find_board("tangnano9k"), DEFAULT), tmp_path)
    netlist.check_board(tmp_path, DEFAULT, RAMPS)
