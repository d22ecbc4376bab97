"""The host's end of the serial link, as docs/protocol.md defines it."""

import errno
import math
import re
import threading
import time
import weakref
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

import numpy as np
import serial

from houghchip.hw.link import protocol
from houghchip.hw.link.protocol import BLOCK_SAMPLES, REPLY, REQUEST, UNATTENDED, Descriptor, Detail
from houghchip.model.edges import Samples, as_samples
from houghchip.model.errors import ToolError

POLL_SECONDS = 0.05  # a host that has sent nothing for this long asks for the board's state
HEARTBEAT_SECONDS = 0.2  # a recogniser's board gives up a host that is silent for over a second
TIMEOUT_SECONDS = 5.0  # without an intact reply, before it gives up
STALL_TIMEOUTS = 12  # with replies but no progress: a virtual board can think for seconds
#: A link is too noisy once it has had SPARE_FAULTS more faults than the data that got through
#: allows. Unlike a limit on time, this is as fair to a slow virtual board as to a real one.
BYTES_A_FAULT = 16
SPARE_FAULTS = 100
BLOCK_BYTES = protocol.SAMPLE_BYTES * BLOCK_SAMPLES
LONGEST_REPLY = 2 * (protocol.size_in_bytes(REPLY) + protocol.REPLY_BYTES + protocol.CRC_BYTES)
CAUSES: dict[int | None, str] = {
    errno.ENOENT: "there is no such port (`python -m serial.tools.list_ports` lists them)",
    errno.EACCES: "permission denied (on Linux, join the group dialout)",
    errno.EAGAIN: "it is in use by another program",
}

Reply = tuple[dict[str, int], bytes]
#: Samples, and the index of the final one if they end the stream.
Block = tuple[bytes, int | None]


class Port(Protocol):
    """A serial connection to a board, with the clock that its time limits are measured by."""

    name: str

    def write(self, data: bytes) -> None: ...

    def read(self) -> bytes:
        """Return what has arrived, after waiting up to POLL_SECONDS for the first byte."""

    def now(self) -> float: ...

    def close(self) -> None: ...


class SerialPort:
    """A real port. While it is open, a thread tells the board that the host is alive.

    Its name may end in a baud rate, as in /dev/ttyUSB1@921600.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        with_baud = re.fullmatch(r"(.+)@([1-9][0-9]{0,8})", name)
        device, baud = with_baud.groups() if with_baud else (name, protocol.BAUD)
        try:
            self._serial = serial.Serial(
                device,
                int(baud),
                timeout=POLL_SECONDS,
                write_timeout=TIMEOUT_SECONDS,
                exclusive=True,
            )
        except (OSError, ValueError) as error:
            cause = CAUSES.get(getattr(error, "errno", None), error)
            raise ToolError(f"cannot use {name} as a board's serial port: {cause}") from error
        # Otherwise an FTDI bridge holds short replies back for 16 ms. Only Linux has this, and
        # only in some drivers.
        with suppress(AttributeError, NotImplementedError, ValueError):
            self._serial.set_low_latency_mode(True)
        self._writing, closed = threading.Lock(), threading.Event()
        self._stop_heartbeat = weakref.finalize(self, closed.set)
        shared = self._serial, self._writing, closed
        threading.Thread(target=_heartbeat, args=shared, daemon=True).start()

    def write(self, data: bytes) -> None:
        with self._plugged_in(), self._writing:
            self._serial.write(data)

    def read(self) -> bytes:
        with self._plugged_in():
            return bytes(self._serial.read(self._serial.in_waiting or 1))

    def now(self) -> float:
        return time.monotonic()

    def close(self) -> None:
        self._stop_heartbeat()
        with self._writing:
            self._serial.close()

    @contextmanager
    def _plugged_in(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:  # pyserial's errors are of this kind too
            raise ToolError(f"lost the board on {self.name}. Is it unplugged? ({error})") from error


def _heartbeat(port: serial.Serial, writing: threading.Lock, closed: threading.Event) -> None:
    """Send empty frames, however long the caller takes over its next samples or its last result."""
    with suppress(OSError):  # the caller finds that out for itself
        while not closed.wait(HEARTBEAT_SECONDS):
            with writing:
                port.write(bytes([protocol.FLAG]))


class Line:
    """Sends and receives frames on a port, and gives up on a link that makes no progress."""

    _unanswered: float
    _stuck: float
    _got_noise: bool

    def __init__(self, port: Port, timeout: float = TIMEOUT_SECONDS) -> None:
        self.port, self.timeout = port, timeout
        self.session: int | None = None  # the board's latest, once known
        self.damaged_replies = 0
        self.retries = 0
        self._forgiven = 0.0  # how many of those faults the data delivered has made up for
        self._partial = b""
        self._sent_at = self._looked_at = port.now() - POLL_SECONDS
        self.made_progress()

    def send(self, payload: bytes = b"", **fields: int) -> None:
        self.port.write(protocol.encode(REQUEST, payload, **fields))
        self._sent_at = self.port.now()

    @property
    def poll_is_due(self) -> bool:
        return self.port.now() - self._sent_at >= POLL_SECONDS

    def receive(self) -> list[Reply]:
        """Return the intact replies that have arrived. Raises ToolError on a timeout."""
        arrived = self.port.read()
        # Each look counts for little, so that a host that was busy or asleep blames no board.
        waited = min(self.port.now() - self._looked_at, 2 * POLL_SECONDS)
        self._unanswered += waited
        self._stuck += waited
        self._looked_at = self.port.now()
        self._got_noise |= bool(arrived)
        *frames, partial = (self._partial + arrived).split(bytes([protocol.FLAG]))
        self._partial = partial[-LONGEST_REPLY:]
        replies = [protocol.decode(REPLY, frame) for frame in frames if frame]
        self.damaged_replies += replies.count(None)
        if any(replies):
            self._unanswered, self._got_noise = 0.0, False
        self._check_timeouts()
        return [reply for reply in replies if reply]

    def made_progress(self, delivered: float = math.inf) -> None:
        """Restart the time limits, and forgive the faults that `delivered` bytes make up for."""
        self._unanswered, self._stuck, self._got_noise = 0.0, 0.0, False
        self._forgiven = min(self._forgiven + delivered / BYTES_A_FAULT, self._faults)

    @property
    def _faults(self) -> int:
        return self.retries + self.damaged_replies

    def _check_timeouts(self) -> None:
        name = self.port.name
        if self._unanswered > self.timeout:
            cause = (
                "what arrives is damaged, so the link is too noisy or this is not a houghchip "
                "bitstream"
                if self._got_noise
                else "is it the board's serial port, and is the bitstream loaded? If so, the link "
                "is broken or too noisy for any request to get through"
            )
            raise ToolError(
                f"no answer from a board on {name} in {self.timeout:g} s: {cause}. If its board "
                f"file has another baud rate than {protocol.BAUD}, name the port as PORT@BAUD"
            )
        # Until an intact reply comes, damaged ones may be the words of some other device.
        is_noisy = self._faults - self._forgiven > SPARE_FAULTS and not self._got_noise
        if is_noisy or self._stuck > STALL_TIMEOUTS * self.timeout:
            raise ToolError(
                f"the link to the board on {name} is too noisy to make progress: next to nothing "
                f"has got through in {self.retries} retries, and {self.damaged_replies} replies "
                "were damaged. Try another cable"
            )

    def release(self) -> None:
        """Reset the circuit, and leave the board to its microphone."""
        self.send(open=1, session=UNATTENDED, microphone=1)


class Session:
    """One stream through a board whose circuit has just been reset."""

    def __init__(
        self,
        line: Line,
        detail: Detail = Detail.RESULTS,
        *,
        microphone: bool = False,
        model: bool = False,
    ) -> None:
        self.line = line
        #: Whether the output is the microphone's samples, which the board cannot send again.
        self._is_recording = microphone and detail == Detail.RAW
        self._attempt = 0
        self._blocks: deque[Block] = deque()  # from number `_received` on
        self._sent = self._received = self._consumed = 0
        self._position = self._acknowledged = 0
        self._output = bytearray()

        line.made_progress()
        while line.session is None:
            if line.poll_is_due:
                line.send()
            for header, _ in line.receive():
                line.session = header["session"]
        # Not the number before, so no reply still on its way can be taken for ours.
        self.number = line.session = line.session % 255 + 1
        self._opened = False
        opening = {"open": 1, "session": self.number, "detail": detail}
        opening |= {"microphone": microphone, "model": model}
        line.send(b"", **opening)
        while len(self._output) < Descriptor.FORMAT.size:
            if line.poll_is_due and self._opened:
                self._request()
            elif line.poll_is_due:
                line.send(b"", **opening)
            self._take_replies()
        self.descriptor = Descriptor.from_bytes(self._take(Descriptor.FORMAT.size))

    def exchange(self, chunks: Iterable[Samples], record_bytes: int) -> Iterator[bytes]:
        """Send `chunks` as one stream, and yield whole records until the caller has the last.

        A stream without a sample has no records.
        """
        yield from self._feed(_cut(chunks), record_bytes)
        while self._sent:
            yield from self._collect(record_bytes)

    def deliver(self, image: bytes) -> None:
        """Send a model's image in place of samples, and wait until the board has taken it all."""
        for _ in self._feed(_cut([np.frombuffer(image + bytes(len(image) % 2), "<i2")]), 1):
            pass

    def _feed(self, blocks: Iterator[Block], record_bytes: int) -> Iterator[bytes]:
        """Send blocks as the board has room, and yield its records until it has taken the last."""
        while True:
            while self._sent - self._consumed < self.descriptor.blocks:
                if self._sent - self._received == len(self._blocks):
                    if (block := next(blocks, None)) is None:
                        break
                    self._blocks.append(block)
                self._send_block()
            if self._consumed == self._sent and not self._blocks:
                return
            yield from self._collect(record_bytes)

    def read_microphone(self, record_bytes: int) -> Iterator[bytes]:
        """Yield the records of a microphone session for as long as the board answers."""
        while True:
            yield from self._collect(record_bytes, expects_progress=False)

    def _collect(self, record_bytes: int, *, expects_progress: bool = True) -> Iterator[bytes]:
        unacknowledged = 0 if self._is_recording else self._position - self._acknowledged
        if self.line.poll_is_due or unacknowledged >= self.descriptor.outbox_bytes // 8:
            self._request()
        if self._take_replies() and not expects_progress:
            self.line.made_progress(BYTES_A_FAULT)  # an idle board has only its replies to show
        if whole := len(self._output) // record_bytes * record_bytes:
            yield self._take(whole)

    def _send_block(self) -> None:
        samples, last_index = self._blocks[self._sent - self._received]
        self._request(samples, data=1, last=last_index is not None, last_index=last_index or 0)
        self._sent += 1

    def _request(self, payload: bytes = b"", **fields: int) -> None:
        self._acknowledged = self._position
        self.line.send(
            payload,
            session=self.number,
            attempt=self._attempt,
            block=self._sent,
            acknowledged=self._acknowledged,
            **fields,
        )

    def _take_replies(self) -> bool:
        """Act on the replies that have come, and tell whether there were any."""
        delivered, consumed = self._delivered, self._consumed
        replies = self.line.receive()
        for header, payload in replies:
            if header["session"] == self.number:
                self._opened = True
                self._act_on(header, payload)
            elif self._opened:
                self.line.session = None
                raise ToolError(
                    f"the board on {self.line.port.name} was reset, or given another stream, "
                    "in the middle of this one. It also gives up a host that is suspended"
                )
        if (delivered, consumed) != (self._delivered, self._consumed):
            self.line.made_progress(self._delivered - delivered)
        return bool(replies)

    @property
    def _delivered(self) -> int:
        """The bytes that have got through, in both directions."""
        return self._received * BLOCK_BYTES + self._position

    def _act_on(self, header: dict[str, int], payload: bytes) -> None:
        if header["overrun"]:
            raise ToolError(
                f"the board on {self.line.port.name} dropped samples of its microphone, because "
                "its results were not read in time"
            )
        for _ in range((header["received"] - self._received) % 256):
            self._blocks.popleft()
            self._received += 1
        self._consumed += (header["consumed"] - self._consumed) % 256

        known = (self._position - header["position"]) % 2**16  # bytes of it that we have
        missed = known >= 2**15
        if missed and self._is_recording:
            raise ToolError(
                f"samples from the board on {self.line.port.name} were lost on the way: try again, "
                "with a less busy computer or another cable"
            )
        if not missed:
            self._output += payload[known:]
            self._position += len(payload[known:])

        # Replies to an earlier attempt tell of damage that is already being mended.
        if (missed or header["gap"]) and header["attempt"] == self._attempt:
            self._attempt ^= 1
            self.line.retries += 1
            if header["gap"]:
                self._sent = self._received
            self._request()

    def _take(self, size: int) -> bytes:
        taken = bytes(self._output[:size])
        del self._output[:size]
        return taken


def _cut(chunks: Iterable[Samples]) -> Iterator[Block]:
    """Yield blocks of samples. The final one is padded, and has the index of its last sample."""
    held = b""
    for chunk in chunks:
        held += as_samples(chunk).astype("<i2").tobytes()
        # One sample stays behind, because it may be the stream's last.
        whole = max(len(held) - 1, 0) // BLOCK_BYTES * BLOCK_BYTES
        for start in range(0, whole, BLOCK_BYTES):
            yield held[start : start + BLOCK_BYTES], None
        held = held[whole:]
    if held:
        yield held.ljust(BLOCK_BYTES, b"\0"), len(held) // 2 - 1
