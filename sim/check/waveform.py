"""Writes a core's waveform, for a stretch of time or around the place that a comparison names."""

from houghchip import store
from houghchip.model.config import ChipConfig
from houghchip.model.design import Design
from houghchip.model.errors import InputError
from houghchip.model.recogniser import FRAME, FrontEnd, Recogniser
from houghchip.sim.check.comparison import Comparison
from houghchip.sim.check.stretch import Source, Stretch
from houghchip.sim.rtl import probe
from houghchip.sim.rtl.backend import RtlBackend

MARGIN = 32  # samples: more than the clocks from a column's last vote to its edge


def write_waveform(
    path: store.PathLike,
    design: Design,
    source: Source,
    rtl: RtlBackend,
    result: Comparison,
    stretch: Stretch,
) -> range:
    """Write a VCD file, and return the samples that go in meanwhile.

    Unless `stretch` names a time, it shows the first mismatch or, with none, the first edge,
    frame or step.
    """
    if not result.samples:
        raise InputError("there are no samples, and so no waveform")
    mismatch, steps = result.first_mismatch, 0
    index = mismatch.index if mismatch else 0
    if stretch != Stretch():
        wanted = stretch.samples(design.sample_rate, result.samples)
        start, stop = wanted.start, wanted.stop
    elif isinstance(design, Recogniser):  # from the step's last samples to its last record
        steps = index + 1
        start, stop = steps * design.step - MARGIN, result.samples
    elif isinstance(design, FrontEnd):  # a frame is measured while the next one's samples go in
        start, stop = (index + 1) * FRAME - MARGIN, (index + 3) * FRAME
    else:
        assert isinstance(design, ChipConfig)
        edges = (mismatch.expected, mismatch.actual) if mismatch else (result.first_edge,)
        phase = min((edge[0] for edge in edges if isinstance(edge, tuple)), default=0)
        phase = max(0, min(phase, result.samples - 1))  # a faulty core may name any phase
        start, stop = phase - MARGIN, phase + design.span + MARGIN
    shown = range(max(0, min(start, result.samples - 1)), min(stop, result.samples))
    with store.atomic_path(path) as partial, partial.open("wb") as file:
        for text, fed in probe.waveform(rtl, design, source(), shown, steps):
            file.write(text)
            shown = range(shown.start, fed)
    return shown
