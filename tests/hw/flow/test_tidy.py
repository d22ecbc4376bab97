"""An export's compact and tidied Verilog is proved equal to the text that follows the source."""

import pytest

import houghchip as hc
from houghchip.hw.bus.axi import AxiArray, AxiRecogniser
from houghchip.hw.convert import to_verilog
from houghchip.hw.cores import CORES
from houghchip.hw.flow import tidy, toolchain
from houghchip.hw.recogniser.core import RecogniserCore
from houghchip.model.errors import ToolError
from houghchip.model.recogniser import FRONT_END
from houghchip.model.recogniser.capacity import Capacity

pytestmark = pytest.mark.fpga


def prove_equal(folder, before, after):
    """Each register's next value, each RAM's inputs and each output, from any state."""
    (folder / "gold.v").write_text(tidy.tidy(before))
    (folder / "gate.v").write_text(after)
    script = [
        f"read_verilog {side}.v; hierarchy -top top; proc -norom; "
        "rename -hide w:_*_; "  # yosys numbers its own wires, and differently on each side
        "rename -hide w:record*; "  # wires that matter only in the branch that registers them
        "flatten; opt_clean; memory_dff; memory_collect; "
        "memory_map r:WR_PORTS=0; expose -evert t:$mem_v2; setundef -zero; "
        "opt; dffunmap; "  # on both sides, a register that never changes becomes its constant
        f"rename top {side}; design -stash {side}"
        for side in ("gold", "gate")
    ]
    script += [f"design -copy-from {side} {side}" for side in ("gold", "gate")]
    script += ["equiv_make gold gate both; hierarchy -top both; opt_merge"]
    # Pairing the wires of unequal logic can close a loop, from which anything can be proved.
    script += ["scc -expect 0"]
    script += ["equiv_simple -short -seq 1; equiv_status -assert"]
    toolchain.run("yosys", "-q", "-p", "; ".join(script), cwd=folder)


def both(make_design):
    exported = tidy.tidy(to_verilog(make_design(), "top", compact=True))
    return to_verilog(make_design(), "top"), exported


def test_the_recogniser(tmp_path):
    room = Capacity(700, 256)
    prove_equal(tmp_path, *both(lambda: AxiRecogniser(RecogniserCore(FRONT_END, capacity=room))))


@pytest.mark.parametrize("core", ["parallel", "folded"])
def test_an_array_and_that_the_proof_can_fail(tmp_path, core):
    before, after = both(lambda: AxiArray(CORES[core](hc.ChipConfig(2205, classes=5, threshold=2))))
    prove_equal(tmp_path, before, after)
    with pytest.raises(ToolError, match="unproven"):
        prove_equal(tmp_path, before, after.replace("has_address & has", "has_address | has"))
    with pytest.raises(ToolError, match="SCCs but expected 0"):
        prove_equal(tmp_path, before, after.replace("= ~ has_data;", "= has_data;"))
