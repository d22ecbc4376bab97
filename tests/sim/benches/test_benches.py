"""Runs the cocotb benches. `make coverage` prints the coverage that they leave."""

import json
import re

import pytest

import houghchip as hc
from houghchip.hw.convert import to_verilog
from houghchip.hw.cores import CORES, Flat
from houghchip.hw.cores.loadable import LoadableCore, settings
from houghchip.hw.cores.parallel import Picker
from houghchip.hw.flow.verilog import core_verilog
from houghchip.model.config import ArraySize, ChipConfig
from houghchip.model.errors import ToolError
from houghchip.sim.benches.parts import Elements
from houghchip.sim.benches.run import BenchFailure, run_bench

pytestmark = pytest.mark.cocotb

DEFAULT = ChipConfig()
SMALL = ChipConfig(centre_hz=1300, classes=12, threshold=2)
CONFIGS = {
    "default": DEFAULT,
    "span8": SMALL,
    "span1": ChipConfig(centre_hz=10000, classes=40, threshold=1),
    "span31-8kHz": ChipConfig(centre_hz=64, sample_rate=8000, classes=5, threshold=1),
    "pattern": ChipConfig(pattern=[0.02, 0.3, 0.3, 0.6, 1], classes=8, threshold=2),
}
each_config = pytest.mark.parametrize("config", CONFIGS.values(), ids=CONFIGS)


@pytest.fixture
def bench(tmp_path, request):
    """The default array must also hit every bin of the coverage plan."""

    def run(module, verilog, config, top="top", **given):
        given |= {"config": config, "coverage": config == DEFAULT}
        passed = run_bench(f"houghchip.sim.benches.{module}", verilog, top, tmp_path, **given)
        if config == DEFAULT:
            points = json.loads((tmp_path / "coverage.json").read_text())
            print(f"\n{request.node.name}: {sum(size for _, size in points.values())} bins")
            for point, (hit, planned) in points.items():
                print(f"  {point:16}{hit:5} of {planned}")
                assert hit == planned > 0
        return passed

    return run


@each_config
def test_element(bench, config):
    verilog = to_verilog(Elements(config), "top")
    assert bench("parts", verilog, config, only="elements") == ["elements"]


@each_config
def test_picker(bench, config):
    verilog = to_verilog(Flat(Picker(config)), "top")
    assert bench("parts", verilog, config, only="picker") == ["picker"]


@each_config
@pytest.mark.parametrize("core", CORES)
def test_chip(bench, demo_notes, core, config):
    notes = [hc.load(path) for path in demo_notes if path.stem in ("flute", "piano", "saxophone")]
    verilog, latency = core_verilog(config, core), None
    if core == "parallel":
        # As on an ASIC, every register starts unknown.
        verilog, count = re.subn(r"(?m)^  initial (?!wake)\w+ = \S+;\n", "", verilog)
        assert count > config.span
        latency = int(re.search(r"offered (\d+) clocks after", verilog)[1])
    notes = notes * (config == DEFAULT)
    passed = bench("chip", verilog, config, "houghchip_array", notes=notes, latency=latency)
    assert len(passed) >= 15


@pytest.mark.parametrize("core", [*CORES, "loadable"])
def test_chip_behind_a_level_stage(bench, core):
    config, given = ChipConfig(centre_hz=2700, classes=6, threshold=2, max_gain=16), {}
    if core == "loadable":
        size = ArraySize(span=6, classes=6)
        verilog = to_verilog(Flat(LoadableCore(size)), "houghchip_array")
        given["first_words"] = settings(size, config).tolist()
    else:
        verilog = core_verilog(config, core)
    if core == "parallel":
        verilog = re.sub(r"(?m)^  initial (?!wake)\w+ = \S+;\n", "", verilog)
        given["latency"] = int(re.search(r"offered (\d+) clocks after", verilog)[1])
    assert len(bench("chip", verilog, config, "houghchip_array", notes=[], **given)) >= 15


@pytest.mark.parametrize(
    ("right", "wrong", "symptom"),
    [
        ("right_votes > held_votes", "right_votes >= held_votes", r"corners: output \d+ is"),
        ("[~!] several", "1'h1", "blocked_output"),
    ],
    ids=["tie goes to the later column", "full queue does not stop the input"],
)
def test_a_planted_fault_fails_the_bench(bench, right, wrong, symptom):
    faulty, count = re.subn(right, wrong, core_verilog(SMALL))
    assert count
    with pytest.raises(BenchFailure, match=symptom):
        bench("chip", faulty, SMALL, "houghchip_array", notes=[], only="corners|blocked")


@pytest.mark.parametrize(
    ("banner", "message"),
    [(None, "not found.*apt install"), ("Icarus Verilog version 10.3 (stable)", "10.3 is too old")],
)
def test_a_missing_or_old_icarus_is_named(bench, tmp_path, monkeypatch, banner, message):
    if banner:
        (tmp_path / "iverilog").write_text(f"#!/bin/sh\necho '{banner}'\n")
        (tmp_path / "iverilog").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ToolError, match=message):
        bench("chip", "", SMALL)
