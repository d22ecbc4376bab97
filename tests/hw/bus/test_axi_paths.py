import pytest

import houghchip as hc
from houghchip.hw.bus.axi import AxiArray, AxiLoadableArray, AxiRecogniser
from houghchip.hw.bus.loadable_array import ArrayWithImage
from houghchip.hw.cores import ParallelCore
from houghchip.hw.recogniser.core import RecogniserCore
from houghchip.hw.recogniser.vectors import BENCH_FRONT_END
from houghchip.model.recogniser.capacity import Capacity
from houghchip.sim.signoff import formal


@pytest.mark.fpga
def test_no_logic_runs_from_an_input_to_an_output_as_axi_requires(tmp_path):
    config = hc.ChipConfig(2205, classes=5, threshold=2)
    wrappers = (
        AxiArray(ParallelCore(config)),
        AxiLoadableArray(ArrayWithImage(config)),
        AxiRecogniser(RecogniserCore(BENCH_FRONT_END, capacity=Capacity(700, 256))),
    )
    proofs = [formal.no_path_through(type(w).__name__, w) for w in wrappers]
    assert list(formal.prove(proofs, tmp_path).values()) == [True] * 3
