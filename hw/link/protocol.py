"""The bytes on the line: what the board and the host driver must agree on."""

import struct
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar, Self

import numpy as np
from amaranth import Shape, signed
from amaranth.lib import data

from houghchip.hw.records import INDEX_BITS, KIND_BITS, VALUE_BITS
from houghchip.model.config import ArraySize, ChipConfig
from houghchip.model.design import HASH_BYTES, DesignKind
from houghchip.model.edges import Integers
from houghchip.model.errors import InputError

VERSION = 2
BAUD = 3_000_000  # of the built-in boards, and of a port whose name gives none

FLAG = 0x7E  # before and after each frame
ESCAPE = 0x7D  # the next byte is a FLAG or an ESCAPE, with ESCAPED_BIT flipped
ESCAPED_BIT = 0x20
CRC_BYTES = 4

BLOCK_SAMPLES = 128  # in each request that has data
REPLY_BYTES = 128  # of data in a reply, at most
SAMPLE_BYTES = 2
UNATTENDED = 0  # the session of a board with no host: nothing waits to be acknowledged

#: The header of a frame from the host.
REQUEST = data.StructLayout(
    {
        "attempt": 1,
        "open": 1,
        "microphone": 1,
        "data": 1,
        "last": 1,
        "detail": 2,
        "model": 1,
        "session": 8,
        "block": 8,
        "last_index": 8,
        "acknowledged": 16,
    }
)

#: The header of a frame from the board.
REPLY = data.StructLayout(
    {
        "attempt": 1,
        "gap": 1,
        "overrun": 1,
        "spare": 5,
        "session": 8,
        "received": 8,
        "consumed": 8,
        "position": 16,
    }
)

#: A recogniser's record as it goes on the line, with each number in bytes of its own.
RECORD = data.StructLayout(
    {
        "kind": KIND_BITS,
        "last": 1,
        "spare": 7 - KIND_BITS,
        "index": INDEX_BITS,
        "value": signed(VALUE_BITS),
    }
)


def size_in_bytes(layout: data.Layout) -> int:
    return -(-int(layout.size) // 8)


def pack(layout: data.Layout, fields: Mapping[str, int]) -> int:
    """Return the bits of a word. Values wrap to the width of their fields."""
    return sum(
        value % (1 << layout[name].width) << layout[name].offset for name, value in fields.items()
    )


def encode(layout: data.Layout, payload: bytes = b"", **fields: int) -> bytes:
    """Return a frame as it goes on the line."""
    frame = pack(layout, fields).to_bytes(size_in_bytes(layout), "little") + payload
    frame += zlib.crc32(frame).to_bytes(CRC_BYTES, "little")
    for special in (ESCAPE, FLAG):
        frame = frame.replace(bytes([special]), bytes([ESCAPE, special ^ ESCAPED_BIT]))
    return bytes([FLAG, *frame, FLAG])


def decode(layout: data.Layout, frame: bytes) -> tuple[dict[str, int], bytes] | None:
    """Return the header and payload of the bytes between two flags, or None if they are damaged."""
    for special in (FLAG, ESCAPE):
        frame = frame.replace(bytes([ESCAPE, special ^ ESCAPED_BIT]), bytes([special]))
    body, crc = frame[:-CRC_BYTES], frame[-CRC_BYTES:]
    size = size_in_bytes(layout)
    if len(body) < size or zlib.crc32(body) != int.from_bytes(crc, "little"):
        return None
    bits = int.from_bytes(body[:size], "little")
    header = {str(name): bits >> field.offset & (1 << field.width) - 1 for name, field in layout}
    return header, body[size:]


def unpack(layout: data.Layout, records: bytes) -> dict[str, Integers]:
    """Return an array for each field of `records`, which must be whole and little-endian."""
    rows = np.frombuffer(records, np.uint8).reshape(-1, size_in_bytes(layout))
    bits = np.unpackbits(rows, axis=1, bitorder="little")
    columns = {}
    for name, field in layout:
        weights = 1 << np.arange(field.width, dtype=np.int64)
        if Shape.cast(field.shape).signed:
            weights[-1] *= -1
        columns[str(name)] = bits[:, field.offset : field.offset + field.width] @ weights
    return columns


class Detail(IntEnum):
    """Which of a recogniser's records the host wants."""

    RESULTS = 0  # the spans
    SCORES = 1
    TRACE = 2  # also the features
    #: No model runs. A host's samples give the measures of their frames, and the microphone's
    #: samples are sent themselves, but only once.
    RAW = 3


@dataclass(frozen=True)
class Descriptor:
    """What a board holds: the first bytes that it sends in every session.

    A recogniser's identity is a hash of its front end, and then one of its model. An array's has
    one of three forms:

        core                    bytes 0 to 7          8 to 11      12, 13   14, 15
        folded                  zeros                 zeros        classes  the largest span
        parallel                centre_hz, a double   sample_rate  classes  threshold
        with a pattern or gain  a hash of those two   zeros        classes  threshold
    """

    FORMAT: ClassVar = struct.Struct("<BBBH11s16s")

    kind: int  # a DesignKind
    blocks: int  # that the inbox holds
    outbox_bytes: int
    board: str
    identity: bytes  # of the design. A recogniser with no model has zeros in the second half
    version: int = VERSION

    def __bytes__(self) -> bytes:
        return self.FORMAT.pack(
            self.version,
            self.kind,
            self.blocks,
            self.outbox_bytes,
            self.board.encode(),
            self.identity,
        )

    @classmethod
    def from_bytes(cls, packed: bytes) -> Self:
        version, kind, blocks, outbox_bytes, board, identity = cls.FORMAT.unpack(packed)
        name = board.rstrip(b"\0").decode(errors="replace")
        return cls(kind, blocks, outbox_bytes, name, identity, version)

    @property
    def array_size(self) -> ArraySize | None:
        """The size of the loadable core that the board holds, if it holds one."""
        is_array = (self.version, self.kind) == (VERSION, DesignKind.ARRAY)
        return ArraySize.from_identity(self.identity) if is_array else None

    @property
    def description(self) -> str:
        """A phrase that names what the board holds, as far as the descriptor tells."""
        if self.version != VERSION:
            return f"a bitstream from another version of houghchip (protocol {self.version})"
        if self.kind == DesignKind.ARRAY:
            try:
                return (self.array_size or ChipConfig.from_identity(self.identity)).description
            except InputError:
                return f"an array with a fixed pattern or gain ({self.identity[:4].hex()})"
        if self.kind != DesignKind.RECOGNISER:
            return "a bitstream from an earlier release of houghchip"
        model = self.identity[HASH_BYTES:]
        return f"a recogniser ({model[:4].hex()})" if any(model) else "a recogniser with no model"
