# amaranth: UnusedElaboratable=no
"""What can be exported: for each design its hardware, and what its bench must send and see.

An export is a design with the choices that shape its hardware. The templates read its attributes.
Its `name` ends the top module's name and starts that of its template, `image` is what the hardware
loads or holds in ROM, and `timeout_clocks` is longer than the core ever goes without a transfer.
"""

from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass
from importlib import resources
from itertools import chain
from pathlib import Path
from typing import Any

from amaranth.lib import wiring

from houghchip import audio
from houghchip.hw.bus.axi import AxiArray, AxiCore, AxiLoadableArray, AxiRecogniser
from houghchip.hw.bus.loadable_array import ArrayWithImage, array_image
from houghchip.hw.cores import CORES, vectors
from houghchip.hw.recogniser.core import RecogniserCore
from houghchip.hw.recogniser.expected import golden_records
from houghchip.hw.recogniser.vectors import scenes
from houghchip.hw.records import EDGE_FIELDS, Kind
from houghchip.model.config import ChipConfig
from houghchip.model.design import HASH_BYTES
from houghchip.model.edges import Samples
from houghchip.model.errors import InputError
from houghchip.model.fast import FastBackend
from houghchip.model.golden_backend import GoldenBackend
from houghchip.model.recogniser import FRAME, Recogniser, Recognition
from houghchip.model.recogniser.capacity import Capacity, needs
from houghchip.model.recogniser.design import SCORE_UNIT
from houghchip.model.recogniser.image import USUAL_CAPACITY, to_image

Word = dict[str, int]  # an output, by field
#: The default vectors are this short because a step of the recogniser takes Icarus a second.
FEWEST_STEPS, MOST_STEPS = 2, 4


@dataclass(frozen=True)
class ArrayExport:
    name = "array"
    has_rom = False

    config: ChipConfig
    #: A name in `houghchip.hw.cores.CORES`.
    kind: str = "parallel"
    #: Whether the folded core takes any array of this one's size at run time.
    loadable: bool = False
    axi: bool = False

    def __post_init__(self) -> None:
        if self.loadable and self.kind != "folded":
            raise InputError(f"only the folded core can be loadable, not the {self.kind} one")

    @property
    def wrapper(self) -> type[AxiCore]:
        return AxiLoadableArray if self.loadable else AxiArray

    @property
    def image(self) -> bytes:
        return array_image(self.config) if self.loadable else b""

    def core(self) -> wiring.Component:
        return (ArrayWithImage if self.loadable else CORES[self.kind])(self.config)

    def usual_streams(self) -> list[Samples]:
        """Return the bench's input for a user who names none."""
        return [*vectors.corners(self.config).values(), vectors.rough_edges(self.config, 2000, 0)]

    def outputs(self, samples: Samples) -> Iterator[Word]:
        """Yield the golden model's answer to one stream."""
        for word in vectors.output_words(GoldenBackend().edges(self.config, samples), len(samples)):
            yield dict(zip(EDGE_FIELDS, word, strict=True))

    def summary(self, outputs: list[Word]) -> str:
        """Say what a bench checks. Raises InputError if that is nothing."""
        if not (edges := sum(not word["last"] for word in outputs)):
            raise InputError("the test signals have no edge, so the bench would check nothing")
        return f"{edges} edges"

    @property
    def timeout_clocks(self) -> int:
        return 4 * (self.config.span + 8) * (self.config.span + self.config.classes + 8)


@dataclass(frozen=True)
class RecogniserExport:
    name = "recogniser"
    wrapper = AxiRecogniser

    recogniser: Recogniser
    labels: tuple[str, ...]
    #: Whether the model goes into RAM at run time. Behind AXI it always does.
    loadable: bool = False
    axi: bool = False
    #: The terms of the model's weights, from `houghchip.designs.notice_of`.
    notice: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "loadable", self.loadable or self.axi)

    @property
    def has_rom(self) -> bool:
        return not self.loadable

    @property
    def image(self) -> bytes:
        return to_image(self.recogniser)

    @property
    def capacity(self) -> Capacity:
        """The boards' room, or more if the model needs it."""
        return Capacity(*map(max, astuple(USUAL_CAPACITY), astuple(needs(self.recogniser))))

    @property
    def constants(self) -> dict[str, Any]:
        identity = int.from_bytes(self.recogniser.identity[HASH_BYTES:], "little")
        return {
            "step": self.recogniser.step,
            "frame": FRAME,
            "score_unit": SCORE_UNIT,
            "identity": identity,
            "kinds": Kind,
        }

    def core(self) -> wiring.Component:
        design = self.recogniser.front_end if self.loadable else self.recogniser
        return RecogniserCore(design, capacity=self.capacity)

    def usual_streams(self) -> list[Samples]:
        """Return the start of the demo note or the made-up sound that opens a span soonest."""
        recogniser = self.recogniser
        demo = sorted(Path(str(resources.files("houghchip") / "demo")).glob("*.flac"))
        notes = (audio.load(path, recogniser.sample_rate) for path in demo)
        soonest: dict[int, Samples] = {}
        for sound in chain(notes, (scenes(seed, MOST_STEPS) for seed in range(100))):
            start = sound[: MOST_STEPS * recogniser.step]
            spans = Recognition.join(FastBackend().recognise(recogniser, [start])).detections
            steps = max(spans[0].first + 1, FEWEST_STEPS) if spans else MOST_STEPS + 1
            soonest.setdefault(steps, start[: (steps if spans else FEWEST_STEPS) * recogniser.step])
            if steps == FEWEST_STEPS:
                break
        return [soonest[min(soonest)]]

    def outputs(self, samples: Samples) -> Iterator[Word]:
        """Yield the golden model's answer to one stream."""
        for kind, index, value in golden_records(self.recogniser, samples):
            yield {"kind": kind, "index": index, "value": value, "last": kind == Kind.START}

    def summary(self, outputs: list[Word]) -> str:
        scores, spans = (sum(w["kind"] == k for w in outputs) for k in (Kind.SCORE, Kind.CLOSED))
        if not scores:
            raise InputError(
                f"the test signals are shorter than one step ({self.recogniser.step:,} samples), "
                "so the bench would check nothing"
            )
        return f"{scores} scores and {spans} span{'s' * (spans != 1)}"

    @property
    def timeout_clocks(self) -> int:
        core = self.core()
        return int(
            2 * (core.latency + FRAME * core.clocks_per_sample + self.capacity.activation_bytes)
        )


Export = ArrayExport | RecogniserExport


def words(export: Export, streams: Iterable[Samples]) -> tuple[list[Word], list[Word]]:
    """Return what goes into a core, and what the golden model says comes out."""
    inputs: list[Word] = []
    outputs: list[Word] = []
    for samples in filter(len, streams):
        inputs += [{"sample": y, "last": 0} for y in samples.tolist()]
        inputs[-1]["last"] = 1
        outputs += export.outputs(samples)
    return inputs, outputs
