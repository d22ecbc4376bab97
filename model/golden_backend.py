"""The golden back end, which runs the golden models of the array and the recogniser."""

from collections.abc import Iterable, Iterator, Sequence

from houghchip.model.backend import Backend
from houghchip.model.config import ChipConfig
from houghchip.model.edges import Edges, Samples, stream_in_blocks
from houghchip.model.golden import BLOCK, find_edges
from houghchip.model.level import amplify, levelled
from houghchip.model.recogniser import FrontEnd, Recogniser, Recognition
from houghchip.model.recogniser.meter import Measures
from houghchip.model.recogniser.stream import GOLDEN, frames, recognise, recognise_each


class GoldenBackend(Backend):
    name = "golden"

    def stream(self, config: ChipConfig, chunks: Iterable[Samples]) -> Iterator[Edges]:
        return stream_in_blocks(find_edges, config.bare, levelled(amplify, config, chunks), BLOCK)

    def frames(self, front_end: FrontEnd, chunks: Iterable[Samples]) -> Iterator[Measures]:
        return frames(front_end, chunks, GOLDEN)

    def recognise(
        self, recogniser: Recogniser, chunks: Iterable[Samples], *, trace: bool = False
    ) -> Iterator[Recognition]:
        return recognise(recogniser, chunks, GOLDEN, trace)

    def recognise_each(
        self, recognisers: Sequence[Recogniser], chunks: Iterable[Samples]
    ) -> list[Iterator[Recognition]]:
        return recognise_each(recognisers, chunks, GOLDEN)
