# amaranth: UnusedElaboratable=no
"""No bitstream has the cell that nextpnr miscompiles. test_bitstream.py builds the array."""

import pytest

from houghchip import load_model
from houghchip.hw.board.boardfile import find_board
from houghchip.hw.board.circuits import Circuit
from houghchip.hw.board.top import Top
from houghchip.hw.flow import bitstream, toolchain
from houghchip.model.config import ChipConfig
from houghchip.model.errors import ToolError

pytestmark = pytest.mark.fpga

TANG_NANO = find_board("tangnano9k")


def synthesise_expression(expression, work):
    """The inputs come from a shift register, and the output is a parity, so three pins will do."""
    (work / "top.v").write_text(f"""
        module top (input clock, rx, output tx);
          reg signed [7:0] a, b;
          reg c;
          reg [8:0] y;
          always @(posedge clock) {{a, b, c}} <= {{a, b, c, rx}};
          always @(posedge clock) y <= {expression};
          assign tx = ^y;
        endmodule
    """)
    pins = {name: getattr(TANG_NANO.pins, name) for name in ("clock", "rx", "tx")}
    (work / "top.cst").write_text("".join(f'IO_LOC "{x}" {pin};\n' for x, pin in pins.items()))
    toolchain.run("yosys", "-p", "read_verilog top.v; synth_gowin -json top.syn.json", cwd=work)


# In the second, the signed comparison takes a carry from the middle of the difference's chain.
@pytest.mark.parametrize("expression", ["a + b + c", "{a < b, a - b}"])
def test_a_carry_from_logic_is_refused(expression, tmp_path, monkeypatch):
    monkeypatch.setattr(
        bitstream, "synthesise", lambda _, work: synthesise_expression(expression, work)
    )
    with pytest.raises(ToolError, match="takes its carry from logic"):
        bitstream.build(Circuit(TANG_NANO, ChipConfig()), tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("expression", ["{1'b0, a, 1'b1} + {b, c} >> 1", "{a[7], a} - {b[7], b}"])
def test_the_forms_that_the_message_advises_pass(expression, tmp_path):
    synthesise_expression(expression, tmp_path)
    assert bitstream.pack(TANG_NANO, tmp_path)["utilization"]["ALU"]["used"] >= 8


def test_the_recogniser_passes(tmp_path):
    circuit = Circuit(TANG_NANO, load_model("instruments").recogniser)
    bitstream.synthesise(Top(circuit), tmp_path)
    assert bitstream.pack(TANG_NANO, tmp_path)["utilization"]["ALU"]["used"] > 500
