# amaranth: UnusedElaboratable=no
"""The RTL back end: a core, compiled with compiled.cpp and clocked through a stream."""

import ctypes
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from houghchip.hw.records import EDGE_FIELDS, FIELDS
from houghchip.model.config import ChipConfig
from houghchip.model.design import Design, DesignKind
from houghchip.model.edges import Samples, as_samples
from houghchip.model.errors import ToolError
from houghchip.model.recogniser import FrontEnd, Recogniser
from houghchip.model.recogniser.capacity import Capacity, needs
from houghchip.model.recogniser.image import USUAL_CAPACITY, to_image
from houghchip.sim.records import Batch, HardwareBackend
from houghchip.sim.rtl import cxxrtl

if TYPE_CHECKING:
    from amaranth.lib import wiring

DRIVER = Path(__file__).with_name("compiled.cpp")
BLOCK = 65536  # samples a call: it bounds memory, and lets Ctrl-C through
BATCH = 1024  # records a call: few enough that the first results come soon
PATIENCE = 1 << 25  # clocks: far more than any frame, network or end of a stream takes


class Chip:
    """One compiled core from power-up. `fields` names those of its output."""

    def __init__(self, library: ctypes.CDLL, fields: tuple[str, ...] = FIELDS) -> None:
        library.chip_new.restype = ctypes.c_void_p
        self.library, self.fields = library, fields
        self.handle = ctypes.c_void_p(library.chip_new())
        #: The samples that it has taken.
        self.fed = 0

    def __del__(self) -> None:
        self.library.chip_free(self.handle)

    def load(self, image: bytes, trace: bool) -> None:
        if not self.library.chip_load(self.handle, image, len(image), trace):
            raise ToolError("the simulated chip refused the model")

    def measure(self) -> None:
        """Make a recogniser's core send each band's measures, for which it needs no model."""
        self.library.chip_measure(self.handle)

    def run(self, samples: Samples, ends: bool) -> Iterator[Batch]:
        """Feed `samples`, which may end the stream, and yield what comes out meanwhile."""
        fed, source = ctypes.c_int(), ctypes.c_void_p(samples.ctypes.data)
        while fed.value < len(samples) or ends:
            rows = np.empty((BATCH, len(self.fields)), np.int64)
            given = source, len(samples), ctypes.byref(fed), ends, ctypes.c_void_p(rows.ctypes.data)
            if (count := self.library.chip_run(self.handle, *given, BATCH, PATIENCE)) < 0:
                raise ToolError(f"the simulated core hung after sample {self.fed}")
            ends = ends and not rows[:count, -1].any()
            yield dict(zip(self.fields, rows[:count].T, strict=True))
        self.fed += len(samples)


@dataclass(frozen=True)
class RtlBackend(HardwareBackend):
    """Clocks a design's core from power-up through each stream."""

    name = "rtl"

    #: Which core runs an array: "parallel", "folded" or, as on a board, "loadable".
    core: str = "parallel"

    def prepare(self, design: Design) -> None:
        self.fingerprint(design)

    def fingerprint(self, design: Design) -> str:
        """Return a hash of the compiled core, and so of its design and toolchain."""
        return Path(_library(design, self.core, False)._name).stem

    def records(self, design: Design, chunks: Iterable[Samples], trace: bool) -> Iterator[Batch]:
        chip = self.start(design, trace=trace)
        for block, ends in blocks(chunks):
            yield from chip.run(block, ends)

    def start(self, design: Design, *, trace: bool = False, debug: bool = False) -> Chip:
        """Return a core that is ready for a stream. With `debug` `probe` can look inside."""
        library = _library(design, self.core, debug)
        chip = Chip(library, EDGE_FIELDS if design.kind == DesignKind.ARRAY else FIELDS)
        if isinstance(design, Recogniser):
            chip.load(to_image(design), trace)
        elif isinstance(design, FrontEnd):
            chip.measure()
        elif isinstance(design, ChipConfig) and self.core == "loadable":
            from houghchip.hw.cores.loadable import settings  # the others start without Amaranth

            list(chip.run(settings(design.size, design), False))
            chip.fed = 0  # those words were no samples
        return chip


@lru_cache(maxsize=64)
def _library(design: Design, core: str, debug: bool) -> ctypes.CDLL:
    """Return the compiled core of a design. Designs that one core can load share it."""

    load = partial(cxxrtl.load, driver=DRIVER, debug=debug, rescheduled=True)
    probed = " with its signals' names" if debug else ""
    if isinstance(design, ChipConfig):
        what = f"the {core} core of span {design.span}{probed}"
        identity = (design.size if core == "loadable" else design).identity
        return load(what, partial(_array, design, core), parameters=identity, macro="ARRAY")

    if isinstance(design, Recogniser):
        front_end, capacity = design.front_end, _room_for(design)
    else:
        assert isinstance(design, FrontEnd)
        front_end, capacity = design, USUAL_CAPACITY
    component, built = partial(_recogniser, front_end, capacity), (front_end.identity, capacity)
    return load(f"the recogniser{probed}", component, parameters=built, macro="LOADS", level="-O3")


# Amaranth is imported only if a core has to be compiled.
def _array(config: ChipConfig, core: str) -> "wiring.Component":
    from houghchip.hw.cores import Flat, LoadableCore, flat_core

    return Flat(LoadableCore(config.size)) if core == "loadable" else flat_core(config, core)


def _recogniser(front_end: FrontEnd, capacity: Capacity) -> "wiring.Component":
    from houghchip.hw.cores import Flat
    from houghchip.hw.recogniser.core import RecogniserCore

    return Flat(RecogniserCore(front_end, capacity=capacity))


def _room_for(recogniser: Recogniser) -> Capacity:
    """Return the boards' capacity, doubled until it holds the recogniser, so few are compiled."""
    sizes = zip(astuple(needs(recogniser)), astuple(USUAL_CAPACITY), strict=True)
    doublings = max(((needed - 1) // usual).bit_length() for needed, usual in sizes)
    return Capacity(*(usual << doublings for usual in astuple(USUAL_CAPACITY)))


def blocks(chunks: Iterable[Samples]) -> Iterator[tuple[Samples, bool]]:
    """Yield blocks, each with whether it ends the stream. One sample waits to carry `last`."""
    held = np.empty(0, np.int16)
    for chunk in map(as_samples, chunks):
        for start in range(0, len(chunk), BLOCK):
            joined = np.concatenate([held, chunk[start : start + BLOCK]])
            held = joined[-1:]
            yield joined[:-1], False
    if len(held):
        yield held, True
