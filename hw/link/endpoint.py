"""The board's end of the link: its sessions, its replies and its two ring buffers."""

from amaranth import Cat, Module, Mux, ResetInserter, Signal
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from houghchip.hw.cores.interface import SAMPLE
from houghchip.hw.link.line import Deframer, Framer, UartReceiver, UartTransmitter
from houghchip.hw.link.protocol import (
    BLOCK_SAMPLES,
    REPLY,
    REPLY_BYTES,
    REQUEST,
    SAMPLE_BYTES,
    UNATTENDED,
    Descriptor,
    size_in_bytes,
)
from houghchip.model.design import HASH_BYTES, DesignKind

NO_RW_CHECK = {"no_rw_check": 1}  # what is read from an address while it is written goes unused


def link_signature(record: data.Layout) -> wiring.Signature:
    """Return what a link offers a circuit with such records. Any circuit needs the first three."""
    return wiring.Signature(
        {
            "samples": Out(stream.Signature(SAMPLE)),
            "records": In(stream.Signature(record)),
            "restart": Out(1),  # a session begins: reset the circuit
            "detail": Out(2),
            "microphone": Out(1, init=1),  # the samples are to come from there
            "model": Out(1),  # `samples` are the words of a model's image
            "attended": Out(1),  # the session is a host's
            "heard": Out(1),  # a flag has come, so the host is alive
            "release": In(1),  # go to session 0, and stay there while this is high
            "model_identity": In(8 * HASH_BYTES),  # for the descriptor of a recogniser
            "overrun": In(1),  # samples of the microphone were dropped
            "raw": In(1),  # the records are samples, and are not kept to be sent again
        }
    )


class Endpoint(wiring.Component):
    """Carries samples from the pin `rx` to a circuit, and its records to the pin `tx`.

        rx -> UartReceiver -> Deframer -> Inbox -> link.samples
        tx <- UartTransmitter <- Framer <- Replier <- Outbox <- link.records

    Nothing is lost either way: the host sends only what the inbox has room for, and repeats or
    asks again for what was damaged. The link has no timers.
    """

    def __init__(self, clocks_per_bit: float, descriptor: Descriptor, record: data.Layout) -> None:
        self.clocks_per_bit, self.descriptor, self.record = clocks_per_bit, descriptor, record
        pins = {"rx": In(1, init=1), "tx": Out(1, init=1)}
        super().__init__(pins | {"link": Out(link_signature(record))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        descriptor, link = self.descriptor, self.link
        each_session = ResetInserter(link.restart)
        m.submodules.receiver = receiver = UartReceiver(self.clocks_per_bit)
        m.submodules.deframer = deframer = Deframer()
        m.submodules.inbox = inbox = each_session(Inbox(descriptor.blocks))
        m.submodules.outbox = outbox = each_session(Outbox(descriptor.outbox_bytes, self.record))
        m.submodules.replier = replier = each_session(Replier())
        # A reply in progress is cut off, so that no frame mixes two sessions.
        m.submodules.framer = framer = each_session(Framer())
        m.submodules.transmitter = transmitter = UartTransmitter(self.clocks_per_bit)
        wiring.connect(m, receiver.o, deframer.i)
        wiring.connect(m, deframer.o, inbox.i)
        wiring.connect(m, inbox.o, wiring.flipped(link.samples))
        wiring.connect(m, wiring.flipped(link.records), outbox.i)
        wiring.connect(m, outbox.o, replier.i)
        wiring.connect(m, replier.o, framer.i)
        wiring.connect(m, framer.o, transmitter.i)

        request = Signal(REQUEST)
        header_bytes = Signal(range(size_in_bytes(REQUEST) + 1))
        in_header = header_bytes != size_in_bytes(REQUEST)
        with m.If(deframer.end):
            m.d.sync += header_bytes.eq(0)
        with m.Elif(deframer.o.valid & in_header):
            m.d.sync += header_bytes.eq(header_bytes + 1)
            m.d.sync += request.as_value().word_select(header_bytes, 8).eq(deframer.o.payload)

        session = Signal(8, init=UNATTENDED)
        attempt = Signal()
        heard = deframer.intact & ~in_header
        opening, released = Signal(), Signal()
        # An `open` that the host has merely repeated must not begin the stream again.
        m.d.sync += opening.eq(heard & request.open & (request.session != session))
        m.d.sync += released.eq(link.release)
        m.d.comb += link.restart.eq(opening | released)
        m.d.comb += inbox.accept.eq(heard & (request.session == session))
        asked_for = {
            "session": session,
            "microphone": link.microphone,
            "model": link.model,
            "detail": link.detail,
        }
        with m.If(released):
            m.d.sync += [setting.eq(setting.init) for setting in asked_for.values()]
        with m.Elif(opening):
            m.d.sync += [setting.eq(request[name]) for name, setting in asked_for.items()]

        with m.If(link.restart):
            m.d.sync += [attempt.eq(0), outbox.acknowledged.eq(0)]
        with m.Elif(~link.attended | link.raw):
            m.d.sync += outbox.acknowledged.eq(outbox.position)
        with m.Elif(inbox.accept):
            m.d.sync += [attempt.eq(request.attempt), outbox.acknowledged.eq(request.acknowledged)]

        m.d.comb += outbox.descriptor.eq(int.from_bytes(bytes(descriptor), "little"))
        if descriptor.kind == DesignKind.RECOGNISER:
            m.d.comb += outbox.descriptor[-len(link.model_identity) :].eq(link.model_identity)

        status = replier.status
        m.d.comb += [
            receiver.rx.eq(self.rx),
            self.tx.eq(transmitter.tx),
            inbox.request.eq(request),
            inbox.in_header.eq(in_header),
            status.attempt.eq(attempt),
            status.gap.eq(inbox.gap),
            status.overrun.eq(link.overrun),
            link.attended.eq(session != UNATTENDED),
            link.heard.eq(deframer.end),
            status.session.eq(session),
            status.received.eq(inbox.received),
            status.consumed.eq(inbox.consumed),
            status.position.eq(outbox.position),
            replier.asked.eq(heard),
            replier.gathering.eq(link.raw & ~outbox.filled),
            outbox.raw.eq(link.raw),
            outbox.rewind.eq(replier.rewind),
        ]
        return m


class Replier(wiring.Component):
    """Sends `status` and the waiting bytes when asked, when there are any, or when a block is free.

    A new attempt takes effect between replies, as a `rewind`. While it is `gathering`, waiting
    bytes alone start no reply, so that a steady trickle does not fill the line with headers.
    """

    status: In(REPLY)
    asked: In(1)
    gathering: In(1)
    i: In(stream.Signature(8))
    o: Out(stream.Signature(data.StructLayout({"byte": 8, "end": 1})))
    rewind: Out(1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        attempt, due, consumed_before = Signal(), Signal(), Signal()
        header = Signal(REPLY)
        part = Signal(range(size_in_bytes(REPLY)))
        m.d.comb += [header.eq(self.status), header.attempt.eq(attempt)]

        with m.FSM():
            with m.State("IDLE"):
                m.d.sync += part.eq(0)
                with m.If(attempt != self.status.attempt):
                    m.d.comb += self.rewind.eq(1)
                    m.d.sync += attempt.eq(self.status.attempt)
                with m.Elif(due | self.i.valid & ~self.gathering):
                    m.d.sync += due.eq(0)
                    m.next = "HEADER"

            with m.State("HEADER"):
                m.d.comb += self.o.valid.eq(1)
                m.d.comb += self.o.payload.byte.eq(header.as_value().word_select(part, 8))
                with m.If(self.o.ready):
                    m.d.sync += part.eq(part + 1)
                    with m.If(part == size_in_bytes(REPLY) - 1):
                        m.next = "DATA"

            with m.State("DATA"):
                m.d.comb += self.o.payload.byte.eq(self.i.payload)
                m.d.comb += [self.o.valid.eq(self.i.valid), self.i.ready.eq(self.o.ready)]
                with m.If(~self.i.valid):
                    m.next = "END"
                with m.Elif(self.o.ready & header.position[: exact_log2(REPLY_BYTES)].all()):
                    m.next = "END"
                with m.Elif(self.o.ready):
                    m.next = "NEXT"

            with m.State("NEXT"):  # the outbox reads its next byte
                m.next = "DATA"

            with m.State("END"):
                m.d.comb += [self.o.valid.eq(1), self.o.payload.end.eq(1)]
                with m.If(self.o.ready):
                    m.next = "IDLE"

        m.d.sync += consumed_before.eq(self.status.consumed[0])
        with m.If(self.asked | (consumed_before != self.status.consumed[0])):
            m.d.sync += due.eq(1)
        return m


class Inbox(wiring.Component):
    """A ring of `blocks` blocks of samples.

    A frame's payload is written to the next free block as it arrives, and counts only if the
    frame then proves intact (`accept`) and has the expected number. `gap` says that the latest
    request did not, or found no room.
    """

    i: In(stream.Signature(8, always_ready=True))
    request: In(REQUEST)
    in_header: In(1)
    accept: In(1)
    o: Out(stream.Signature(SAMPLE))
    received: Out(8)
    consumed: Out(8)
    gap: Out(1)

    def __init__(self, blocks: int) -> None:
        self.blocks = blocks
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        slot_bits = exact_log2(self.blocks)
        offset = Signal(range(2 * BLOCK_SAMPLES + 1))  # its top bit stops the checksum
        index = Signal(range(BLOCK_SAMPLES))
        room = Signal()
        ending, last_index = Signal(), Signal.like(index)

        with m.If(self.in_header):
            m.d.sync += [offset.eq(0), room.eq(~(self.received - self.consumed)[slot_bits])]
        with m.Elif(self.i.valid & ~offset[-1]):
            m.d.sync += offset.eq(offset + 1)

        with m.If(self.accept):
            m.d.sync += self.gap.eq(
                (self.request.block != self.received) | (self.request.data & ~room)
            )
            with m.If((self.request.block == self.received) & self.request.data & room & ~ending):
                m.d.sync += [
                    self.received.eq(self.received + 1),
                    ending.eq(self.request.last),
                    last_index.eq(self.request.last_index),
                ]

        waiting = (self.received - self.consumed)[: slot_bits + 1]
        advance = ~self.o.valid | self.o.ready
        last = ending & (waiting == 1) & (index == last_index)
        with m.If(advance):
            m.d.sync += [self.o.valid.eq(waiting != 0), self.o.payload.last.eq(last)]
            with m.If(waiting != 0):
                m.d.sync += index.eq(index + 1)
                with m.If(last | index.all()):
                    m.d.sync += self.consumed.eq(self.consumed + 1)

        m.submodules.ring = ring = memory.Memory(
            shape=16, depth=self.blocks * BLOCK_SAMPLES, init=[], attrs=NO_RW_CHECK
        )
        write, read = ring.write_port(), ring.read_port()
        byte_before = Signal(8)
        with m.If(self.i.valid):
            m.d.sync += byte_before.eq(self.i.payload)
        m.d.comb += [
            write.addr.eq(Cat(offset[1:-1], self.received)),
            write.data.eq(Cat(byte_before, self.i.payload)),
            write.en.eq(self.i.valid & ~self.in_header & room & ~offset[-1] & offset[0]),
            read.addr.eq(Cat(index, self.consumed)),
            read.en.eq(advance),
            self.o.payload.sample.eq(read.data),
        ]
        return m


class Outbox(wiring.Component):
    """The descriptor and then the circuit's records, as bytes that are kept until acknowledged.

    `position` counts the bytes that have left on `o`; `rewind` sets it back to `acknowledged`.
    While the ring is full the circuit waits, so nothing is ever dropped. With `raw`, only the
    first SAMPLE_BYTES of each record are kept. `filled` says that a whole reply's worth is waiting.
    """

    def __init__(self, size: int, record: data.Layout) -> None:
        self.size, self.record = size, record
        super().__init__(
            {
                "i": In(stream.Signature(record)),
                "descriptor": In(8 * Descriptor.FORMAT.size),
                "raw": In(1),
                "o": Out(stream.Signature(8)),
                "filled": Out(1),
                "position": Out(16),
                "acknowledged": In(16),
                "rewind": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ring = ring = memory.Memory(
            shape=8, depth=self.size, init=[], attrs=NO_RW_CHECK
        )
        write, read = ring.write_port(), ring.read_port()

        # One bit more than an address tells a full ring from an empty one.
        written = Signal(exact_log2(self.size) + 1)
        described = Signal()
        part = Signal(range(size_in_bytes(self.record)))
        index = written[: exact_log2(Descriptor.FORMAT.size)]
        full = written == self.acknowledged[: len(written)] ^ self.size
        m.d.comb += [
            write.addr.eq(written),
            write.data.eq(
                Mux(
                    described,
                    self.i.payload.as_value().word_select(part, 8),
                    self.descriptor.word_select(index, 8),
                )
            ),
            write.en.eq(~full & (self.i.valid | ~described)),
        ]
        with m.If(write.en):
            m.d.sync += written.eq(written + 1)
            with m.If(~described):
                m.d.sync += described.eq(index.all())
            with m.Elif(part == Mux(self.raw, SAMPLE_BYTES - 1, size_in_bytes(self.record) - 1)):
                m.d.comb += self.i.ready.eq(1)
                m.d.sync += part.eq(0)
            with m.Else():
                m.d.sync += part.eq(part + 1)

        m.d.comb += [read.addr.eq(self.position), self.o.payload.eq(read.data)]
        ahead = written ^ self.position[: len(written)]
        m.d.comb += self.filled.eq(ahead[exact_log2(REPLY_BYTES) :].any())
        m.d.sync += self.o.valid.eq(ahead.any())
        with m.If(self.rewind):
            m.d.sync += [self.position.eq(self.acknowledged), self.o.valid.eq(0)]
        with m.Elif(self.o.valid & self.o.ready):
            m.d.sync += [self.position.eq(self.position + 1), self.o.valid.eq(0)]
        return m
