"""Runs cocotbext-axi against the exported wrappers."""

import subprocess
from pathlib import Path

import pytest

import houghchip as hc
from houghchip.hw.bus.axi import AxiRecogniser
from houghchip.hw.cores import vectors
from houghchip.hw.flow import exports, verilog
from houghchip.hw.flow.exports import ArrayExport, RecogniserExport
from houghchip.hw.recogniser.vectors import BENCH_FRONT_END, scenes, scripted_recogniser
from houghchip.model.recogniser import Rule
from houghchip.model.recogniser.capacity import Capacity
from houghchip.sim import benches
from houghchip.sim.benches.run import BenchFailure, run_bench

pytestmark = pytest.mark.cocotb

SMALL = hc.ChipConfig(1300, classes=12, threshold=2)
#: Three spans: one that outlasts its last step, one with a negative lead, one that the end closes.
SCORES = [[0, 90, 0], [0, 0, 60], [0, 0, 60], [50, 0, 60], [0, 0, 60], [0, 60, 0]]
SCRIPT = scripted_recogniser(BENCH_FRONT_END, SCORES, Rule(2, -20, 1, -20, 2))
QUEUE = 2


def bench(folder, export, samples, only, fault=("", "")):
    core, *_ = verilog.write(folder, export, "houghchip", [samples])
    driver = folder / "driver.so"
    if export.loadable:
        source = Path(benches.__file__).with_name("axi_driver.c")
        subprocess.run(["cc", "-shared", "-fPIC", "-I", folder, source, "-o", driver], check=True)
    text = core.read_text()
    assert fault[0] in text
    given = {
        "only": only,
        "export": export,
        "samples": samples,
        "driver": str(driver),
        "queue": QUEUE,
    }
    module = "houghchip.sim.benches.axi"
    return run_bench(module, text.replace(*fault), core.stem, folder, **given)


@pytest.mark.parametrize("core", ["parallel", "folded"])
def test_an_array(tmp_path, core):
    export, samples = ArrayExport(SMALL, core, axi=True), vectors.rough_edges(SMALL, 200, seed=0)
    assert len(bench(tmp_path, export, samples, "registers|array_")) == 3


def test_the_loadable_array(tmp_path):
    export = ArrayExport(SMALL, "folded", loadable=True, axi=True)
    assert bench(tmp_path, export, vectors.rough_edges(SMALL, 100, seed=0), "patterns")


def test_the_recogniser(tmp_path, monkeypatch):
    monkeypatch.setattr(exports, "USUAL_CAPACITY", Capacity(1, 1))  # so it has just the room needed
    monkeypatch.setattr(AxiRecogniser, "QUEUED_SPANS", QUEUE)
    export = RecogniserExport(SCRIPT, ("a", "b"), axi=True)
    assert len(bench(tmp_path, export, scenes(0, len(SCORES)), "registers|recogniser_")) == 4


def test_a_wrapper_that_ignores_back_pressure_fails(tmp_path):
    export, samples = ArrayExport(SMALL, axi=True), vectors.rough_edges(SMALL, 200, seed=0)
    with pytest.raises(BenchFailure, match="was not taken"):
        bench(tmp_path, export, samples, "array_edges", ("| m_axis_tready;", "| 1'h1;"))
