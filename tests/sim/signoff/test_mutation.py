"""Mutants are caught or proved harmless, and a core that is wrong without any is refused."""

import shutil
from collections import Counter
from itertools import islice

import pytest
from click.testing import CliRunner

from houghchip.hw.cores import vectors
from houghchip.model.config import ChipConfig
from houghchip.model.errors import ToolError
from houghchip.sim.gates import simulator
from houghchip.sim.signoff import __main__ as signoff
from houghchip.sim.signoff import equivalence, mutation, stimulus

pytestmark = pytest.mark.fpga
needs_abc = pytest.mark.skipif(not shutil.which("berkeley-abc"), reason="needs berkeley-abc")

TINY = ChipConfig(centre_hz=2700, classes=6, threshold=1)


@needs_abc
def test_the_mutants_of_a_small_array_are_caught_or_proved_harmless(tmp_path):
    mutants = mutation.mutate(tmp_path, stimulus.parallel(TINY, mutants=100, length=2500))
    fates = Counter(mutant.fate for mutant in mutants)
    assert fates.total() == 100 and fates[mutation.MISSED] <= 2  # the streams are short
    assert fates["caught by corners"] > fates["caught by late phases"] > 0


def test_too_little_stimulus_fails_and_a_wrong_answer_is_an_error(tmp_path, monkeypatch):
    subject = stimulus.recogniser(mutants=40)
    (script,) = islice(subject.scripts, 1)
    subject = subject._replace(scripts=[script], last_resort=None)
    monkeypatch.setitem(stimulus.SUBJECTS, "recogniser", lambda: subject)
    monkeypatch.setattr(mutation, "is_equivalent", lambda *_: False)
    result = CliRunner().invoke(
        signoff.mutate, [str(tmp_path), "recogniser"], catch_exceptions=False
    )
    assert result.exit_code == 1 and 0 < result.stdout.count("missed: `") < 20

    (run,) = script.runs
    script.runs[0] = run._replace(streams=[run.streams[0] // 2])
    with pytest.raises(ToolError, match="with no fault planted, the gates are DIFFERENT"):
        simulator.Gates(tmp_path / "recogniser", "read_rtlil synthesised.il").run(script)


@needs_abc
def test_only_a_mutant_that_cannot_change_an_output_is_proved_harmless(tmp_path):
    (tmp_path / "core.v").write_text(
        """module top (input clk, input [2:0] mutant,
                    output o_valid, o_last, ram_WR_EN, ram_WR_DATA);
          reg [5:0] count = 0;
          reg late = 0;
          assign o_valid = count[0], ram_WR_EN = count == 40;
          assign o_last = late ^ (mutant == 1 && !o_valid) ^ (mutant == 2 && count == 49);
          assign ram_WR_DATA = mutant == 3 && count == 39 || mutant == 4 && count == 40;
          always @(posedge clk) begin
            count <= count == 49 ? 0 : count + 1;
            late <= mutant == 5 && count == 50 || mutant == 6 && count == 48
                 || mutant == 7 && o_valid;
          end
        endmodule"""
    )
    graph = simulator.read_graph(tmp_path, "read_verilog core.v; proc")

    def proved(disturbed):
        return [n for n in range(1, 8) if equivalence.is_equivalent(tmp_path, graph, n, disturbed)]

    assert proved(set(range(len(graph.flops)))) == [1, 3, 5, 7]
    assert proved(set()) == [1, 3, 5]  # a flip-flop that is wrongly shared never helps a proof


@pytest.mark.parametrize(
    ("valid", "symptom"), [("0", "0 of 1 streams ended"), ("!o_valid", "an offer is withdrawn")]
)
def test_a_core_that_hangs_or_withdraws_an_offer_is_an_error(tmp_path, valid, symptom):
    (tmp_path / "core.v").write_text(
        f"""module top (input clk, rst, i_valid, o_ready, output i_ready, o_last,
                       output reg o_valid);
          assign {{i_ready, o_last}} = 3;
          always @(posedge clk) o_valid <= {valid};
        endmodule"""
    )
    script = simulator.Script("broken", stall=0.9)
    script.play(None, vectors.noise(50, seed=0))
    with pytest.raises(ToolError, match=symptom):
        simulator.Gates(tmp_path, "read_verilog core.v; proc").run(script)
