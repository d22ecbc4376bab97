"""Runs the cocotb bench of the recogniser."""

import json
import re

import pytest

import houghchip as hc
from houghchip.hw.convert import to_verilog
from houghchip.hw.cores import Flat
from houghchip.hw.flow.tidy import tidy
from houghchip.hw.recogniser.core import RecogniserCore
from houghchip.hw.recogniser.vectors import SLEEPY_FRONT_END
from houghchip.model.recogniser.capacity import Capacity
from houghchip.sim.benches.run import BenchFailure, run_bench

pytestmark = pytest.mark.cocotb

CAPACITY = Capacity(700, 256)


@pytest.fixture(scope="module")
def recogniser():
    core = RecogniserCore(SLEEPY_FRONT_END, capacity=CAPACITY)
    given = {"clocks_per_sample": core.clocks_per_sample, "latency": core.latency}
    return tidy(to_verilog(Flat(core), "top", compact=True)), given | {"capacity": CAPACITY}


@pytest.fixture
def bench(tmp_path, demo_notes):
    (saxophone,) = (path for path in demo_notes if path.stem == "saxophone")
    note = hc.load(saxophone, SLEEPY_FRONT_END.sample_rate, raw=True)[1500:]

    def run(name, verilog, **given):
        module = f"houghchip.sim.benches.{name}"
        return run_bench(module, verilog, "top", tmp_path, note=note, **given)

    return run


def test_the_recogniser_by_default(bench, recogniser, tmp_path):
    verilog, given = recogniser
    # Every RAM starts unknown, as an iCE40's SPRAM does.
    rams = re.findall(r"(?ms)^// A RAM .*?^endmodule", verilog)
    assert len(rams) > 3 and not any("initial" in ram for ram in rams)
    assert len(bench("recogniser", verilog, **given)) == 9
    print("\nrecogniser:", json.loads((tmp_path / "coverage.json").read_text()))


@pytest.mark.parametrize(
    ("right", "wrong", "only", "message"),
    [
        (r"(beaten = \S+ +)> ", r"\1< ", "real_note", "first in the features "),
        (r"(scaled = \S+ +)>>> ", r"\1>> ", "real_note", "first in the scores "),
        ("32'd3736805603", "32'd3736805602", "real_note", "a good image was not loaded"),
        ("module", "module", "coverage", "never hit"),
    ],
    ids=["the weaker column wins", "shift drops the sign", "wrong CRC", "no stimulus"],
)
def test_a_planted_fault_fails_the_bench(bench, recogniser, right, wrong, only, message):
    verilog, given = recogniser
    verilog, count = re.subn(right, wrong, verilog)
    assert count
    with pytest.raises(BenchFailure, match=message):
        bench("recogniser", verilog, only=only, **given)
