# amaranth: UnusedElaboratable=no
"""A design as it is built for a board. The build, the virtual board and the host all use this."""

import shlex
from dataclasses import dataclass, field
from functools import cached_property

from amaranth.lib import data, wiring

from houghchip.hw.board.boardfile import BOARDS, Board
from houghchip.hw.cores import LoadableCore, ParallelCore
from houghchip.hw.cores.interface import edge_layout
from houghchip.hw.link.protocol import RECORD
from houghchip.hw.recogniser.core import RecogniserCore
from houghchip.model.config import ArraySize, ChipConfig
from houghchip.model.design import Design, DesignKind
from houghchip.model.errors import InputError
from houghchip.model.recogniser import FrontEnd, Recogniser
from houghchip.model.recogniser.image import to_image

ADVICE = {
    DesignKind.ARRAY: "raise --centre-hz, lower --classes or take a larger board",
    DesignKind.RECOGNISER: "take a larger board",
}


@dataclass(frozen=True)
class Circuit:
    """What stands behind a board's link: a stream `i` of samples and a stream `o` of records.

    A record has a field `last`, which is set on the one that answers a stream's last sample. For a
    recogniser the bitstream has the front end and room for any model, and the flash has the rest.
    A front end alone gets the same bitstream, and nothing for the flash.
    """

    board: Board
    design: Design
    #: Unless this is "parallel", an array gets the loadable core, and only its size is built in.
    core: str | None = None
    #: The terms of the weights in `image`.
    notice: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        if self.core and not isinstance(self.design, ChipConfig):
            raise InputError(f"--core applies to a single array, not to {self.design.description}")

    def __str__(self) -> str:
        return self.built.description

    def component(self) -> wiring.Component:
        """Return a new instance of the hardware."""
        if self.front_end:
            assert self.board.capacity
            return RecogniserCore(self.front_end, capacity=self.board.capacity)
        built = self.built
        if isinstance(built, ArraySize):
            return LoadableCore(built)
        assert isinstance(built, ChipConfig)
        return ParallelCore(built)

    @property
    def front_end(self) -> FrontEnd | None:
        """That of a recogniser, or None for an array."""
        if isinstance(self.design, Recogniser):
            return self.design.front_end
        return self.design if isinstance(self.design, FrontEnd) else None

    @property
    def built(self) -> Design | ArraySize:
        """What the board tells a host that it holds."""
        if isinstance(self.design, ChipConfig) and self.core != "parallel":
            return self.design.size
        return self.design

    @property
    def built_in(self) -> object:
        """All that its bitstream depends on."""
        return self.board, self.front_end.identity if self.front_end else self.built

    @property
    def listens(self) -> bool:
        """Whether it is a recogniser, which runs by itself inside a `Listener`."""
        return self.front_end is not None

    @property
    def advice(self) -> str:
        """What the user can do if it is too large or too slow for the board."""
        return "use --core folded" if self.core == "parallel" else ADVICE[self.design.kind]

    @property
    def record(self) -> data.StructLayout:
        """The fields of `o`, as they go on the line."""
        return edge_layout(self.design) if isinstance(self.design, ChipConfig) else RECORD

    @cached_property
    def clocks_per_sample(self) -> int:
        """The most clocks that it needs for a sample."""
        return int(self.component().clocks_per_sample)

    @cached_property
    def memories(self) -> list[tuple[int, int]]:
        """The depth and width of each block RAM. The link's buffers get the RAM that is left."""
        core, in_logic = self.component(), self.board.family.deepest_lut_ram
        large = [] if self.board.device.has_spram else core.single_port_memories
        return [size for size in (*core.memories, *large) if size[0] > in_logic]

    @property
    def image(self) -> bytes:
        """What it needs in the flash besides its bitstream."""
        return to_image(self.design) if isinstance(self.design, Recogniser) else b""

    def require_room(self) -> None:
        """Raise InputError if the board has no room for a recogniser, or for its model."""
        if not self.listens:
            return
        board = self.board
        if not (board.capacity and board.microphone):
            is_users = board.name not in BOARDS
            advice = f"{board.source} has no [recogniser] table" if is_users else self.advice
            raise InputError(f"a recogniser does not fit the {board.name}: {advice}")
        if not isinstance(self.design, Recogniser):
            return
        try:
            board.capacity.require_room(self.design)
        except InputError as error:
            raise InputError(
                f"the model does not fit the {board.name}: {error}. Train it with "
                f"--board {shlex.quote(board.source)}, or {self.advice}"
            ) from error
