import re
from collections import Counter

import pytest
from click.testing import CliRunner

from houghchip.model.config import ChipConfig
from houghchip.sim.signoff import __main__ as signoff
from houghchip.sim.signoff import netlist


@pytest.mark.fpga
@pytest.mark.parametrize(("target_mhz", "status"), [(50, 0), (1000, 1)])
def test_a_core_passes_only_if_it_reaches_the_target(tmp_path, monkeypatch, target_mhz, status):
    monkeypatch.setattr(signoff, "CONFIG", ChipConfig(centre_hz=2700))
    monkeypatch.setattr(netlist, "TARGET_MHZ", target_mhz)
    words = [str(tmp_path), "--seed", "1"]
    result = CliRunner().invoke(signoff.fmax, words, catch_exceptions=False)
    mhz, luts = re.search(r"([\d.]+) MHz, (\d+) LUTs", result.stdout).groups()
    assert result.exit_code == status
    assert 50 < float(mhz) < 1000
    assert int(luts) > 100


@pytest.mark.parametrize(("slow_seed", "status"), [(None, 0), (1, 1), (2, 1), (3, 1)])
def test_each_of_three_seeds_must_reach_170_mhz(tmp_path, monkeypatch, slow_seed, status):
    def route(_folder, seed):
        return 169.9 if seed == slow_seed else 170, Counter()

    monkeypatch.setattr(netlist, "synthesise_alone", lambda *_: None)
    monkeypatch.setattr(netlist, "route_for_ecp5", route)
    result = CliRunner().invoke(signoff.fmax, [str(tmp_path)], catch_exceptions=False)
    assert result.exit_code == status
    assert re.findall(r"seed (\d)", result.stdout) == ["1", "2", "3"]
