"""The golden back end, which runs the golden models of the array, the bank and the recogniser."""

from collections.abc import Iterable, Iterator, Sequence

from houghchip.model.backend import Backend
from houghchip.model.bank import BankConfig, Note
from houghchip.model.bank.golden import hear, rises
from houghchip.model.bank.windows import windows
from houghchip.model.config import ChipConfig
from houghchip.model.edges import Edges, Samples, stream_in_blocks
from houghchip.model.golden import BLOCK, find_edges
from houghchip.model.level import amplify, levelled
from houghchip.model.recogniser import Recogniser, Recognition
from houghchip.model.recogniser.stream import GOLDEN, recognise, recognise_each


class GoldenBackend(Backend):
    name = "golden"

    def stream(self, config: ChipConfig, chunks: Iterable[Samples]) -> Iterator[Edges]:
        return stream_in_blocks(find_edges, config.bare, levelled(amplify, config, chunks), BLOCK)

    def notes(
        self, bank: BankConfig, chunks: Iterable[Samples], *, edges: bool = False
    ) -> Iterator[Note]:
        return (hear(bank, *window, edges) for window in windows(bank, chunks, rises))

    def recognise(
        self, recogniser: Recogniser, chunks: Iterable[Samples], *, trace: bool = False
    ) -> Iterator[Recognition]:
        return recognise(recogniser, chunks, GOLDEN, trace)

    def recognise_each(
        self, recognisers: Sequence[Recogniser], chunks: Iterable[Samples]
    ) -> list[Iterator[Recognition]]:
        return recognise_each(recognisers, chunks, GOLDEN)
