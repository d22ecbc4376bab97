"""What lets a recogniser's board stand alone: its microphone, flash, LEDs and output pins."""

from amaranth import Cat, Module, Mux, ResetInserter, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from houghchip.hw import records
from houghchip.hw.board import flash
from houghchip.hw.board.boardfile import Board
from houghchip.hw.board.microphone import BUS, I2sReceiver, PdmReceiver
from houghchip.hw.board.midi import MidiOutput
from houghchip.hw.link.endpoint import link_signature
from houghchip.hw.link.protocol import RECORD, Detail
from houghchip.hw.recogniser import core
from houghchip.hw.records import Kind
from houghchip.hw.signals import named

TICKS_A_SECOND = 8  # at most, and at least half as many: a tick is a power of two of clocks
SILENT_TICKS = 8  # after which a host is taken for dead
SETTLING_BITS = 11  # `code` is steady for 2 ** this many clocks before `strobe` rises

#: The pins that a listener adds to a board.
PINS = {
    "i2s": In(BUS),
    "flash": Out(flash.BUS),
    "strobe": Out(1),
    "code": Out(records.INDEX_BITS),
    "midi": Out(1, init=1),
}


class Listener(wiring.Component):
    """A recogniser behind a link, which it needs only to take a host's orders.

        microphone --+--> recogniser --> records --+--> link
        link --------+        ^                    +--> strobe, code, MIDI, LEDs
        flash or link --> image

    It takes its model from the flash at power-up, and again whenever a host leaves it with none.
    The link is held in session 0 meanwhile. It is also put there once a host has been silent for
    SILENT_TICKS. While the microphone is in use, each tick adds a LEVEL to the records.

    `code` is the latest span's label, counted from 1. `strobe` is high while a span that the
    microphone heard is open, and if the model's classes are keys, `midi` plays that span's for as
    long. The LEDs show a fault, whether a span is open, and `code`.
    """

    def __init__(self, board: Board, recogniser: core.RecogniserCore) -> None:
        self.board, self.recogniser = board, recogniser
        leds = Out(len(board.pins.leds))
        super().__init__({"link": In(link_signature(RECORD)), "leds": leds, **PINS})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        link, each_session = self.link, ResetInserter(self.link.restart)
        m.submodules.recogniser = recogniser = self.recogniser
        m.submodules.images = images = flash.ImageSource(self.board.family.model_offset)
        microphone = PdmReceiver() if self.board.has_pdm else I2sReceiver()
        m.submodules.microphone = microphone
        m.submodules.meter = meter = each_session(Meter())
        m.submodules.spans = spans = each_session(SpanPins())
        wiring.connect(m, wiring.flipped(self.i2s), microphone.bus)
        wiring.connect(m, images.flash, wiring.flipped(self.flash))
        wiring.connect(m, images.o, recogniser.image)

        clocks, tick = Signal((self.board.clock_hz // TICKS_A_SECOND).bit_length()), Signal()
        silent_ticks, was_attended = Signal(range(SILENT_TICKS + 1)), Signal()
        m.d.sync += [Cat(clocks, tick).eq(clocks + 1), silent_ticks.eq(silent_ticks + tick)]
        m.d.sync += was_attended.eq(link.attended)
        with m.If(link.restart):
            m.d.sync += [clocks.eq(0), tick.eq(0)]
        with m.If(link.heard | ~link.attended):
            m.d.sync += silent_ticks.eq(0)
        m.d.comb += [
            link.release.eq(images.booting | silent_ticks[-1]),
            link.model_identity.eq(Mux(recogniser.loaded, recogniser.identity, 0)),
            link.overrun.eq(microphone.overrun),
            link.raw.eq((link.detail == Detail.RAW.value) & link.microphone),
            microphone.restart.eq(link.restart),
            images.restart.eq(link.restart),
            images.boot.eq(was_attended & ~link.attended & ~recogniser.loaded),
            images.done.eq(recogniser.loaded | recogniser.failed),
            recogniser.restart.eq(link.restart),
            recogniser.trace.eq(link.detail == Detail.TRACE.value),
            recogniser.measuring.eq(link.detail == Detail.RAW.value),
        ]

        # The meter must not change while its record is on its way out, so samples wait for that.
        reporting, sample, output = Signal(), microphone.o, link.records
        with m.If(link.restart | output.ready):
            m.d.sync += reporting.eq(0)
        with m.Elif(meter.o.valid & ~recogniser.o.valid & link.microphone & ~link.raw):
            m.d.sync += reporting.eq(1)
        m.d.comb += [
            meter.i.payload.eq(sample.payload),
            meter.i.valid.eq(sample.valid & sample.ready),
            meter.toggled.eq(microphone.toggled),
            meter.due.eq(tick),
            meter.o.ready.eq(reporting & output.ready),
        ]

        m.d.comb += images.i.payload.eq(link.samples.payload)
        with m.If(link.microphone):
            m.d.comb += [
                recogniser.i.payload.sample.eq(sample.payload),
                recogniser.i.valid.eq(sample.valid & ~reporting & ~link.raw),
                sample.ready.eq(Mux(link.raw, output.ready, recogniser.i.ready & ~reporting)),
            ]
        with m.Else():
            m.d.comb += [
                recogniser.i.payload.eq(link.samples.payload),
                recogniser.i.valid.eq(link.samples.valid & ~link.model),
                images.i.valid.eq(link.samples.valid & link.model),
                link.samples.ready.eq(Mux(link.model, images.i.ready, recogniser.i.ready)),
                sample.ready.eq(1),
            ]

        record = recogniser.o.payload
        is_result = record.kind.matches(*(kind.value for kind in records.RESULTS))
        wanted = named(m, "wanted", is_result | (link.detail != Detail.RESULTS.value))
        m.d.comb += [output.payload[name].eq(record[name]) for name, _ in core.RECORD]
        with m.If(link.raw):
            m.d.comb += [
                output.payload.as_value()[:16].eq(sample.payload),
                output.valid.eq(sample.valid),
            ]
        with m.Elif(reporting):
            m.d.comb += [
                output.payload.kind.eq(Kind.LEVEL.value),
                output.payload.last.eq(0),
                output.payload.index.eq(meter.stuck),
                output.payload.value.eq(meter.o.payload),
                output.valid.eq(1),
            ]
        with m.Else():
            m.d.comb += [
                output.valid.eq(recogniser.o.valid & wanted),
                recogniser.o.ready.eq(output.ready | ~wanted),
            ]

        m.d.comb += [
            spans.i.payload.eq(record),
            spans.i.valid.eq(recogniser.o.valid & recogniser.o.ready),
            spans.pace.eq(clocks[:SETTLING_BITS].all()),
            self.code.eq(spans.code),
            self.leds.eq(Cat(~recogniser.loaded | meter.stuck, spans.open, spans.code)),
        ]
        m.d.sync += self.strobe.eq(spans.open & link.microphone & ~link.restart)

        # It outlasts each session, so as to end a note that the session left playing.
        m.submodules.midi = midi = MidiOutput(self.board.clock_hz)
        m.d.comb += [
            midi.gate.eq(self.strobe & (recogniser.first_key != 0)),
            midi.key.eq(recogniser.first_key + spans.code - 1),
            midi.level.eq(recogniser.level),
            self.midi.eq(midi.tx),
        ]
        return m


class Meter(wiring.Component):
    """Offers the largest magnitude of `i` after each `due`, and starts again once that is taken.

    `stuck` says whether the microphone never `toggled` between the last two `due`.
    """

    i: In(stream.Signature(signed(16), always_ready=True))
    toggled: In(1)
    due: In(1)
    o: Out(stream.Signature(16))
    stuck: Out(1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        negative, alive = self.i.payload[-1], Signal()
        inverted = self.i.payload.as_unsigned() ^ negative.replicate(16)
        magnitude = named(m, "magnitude", inverted + negative, 16)
        with m.If(self.o.ready):
            m.d.sync += [self.o.payload.eq(0), self.o.valid.eq(0)]
        with m.Elif(self.i.valid & (magnitude > self.o.payload)):
            m.d.sync += self.o.payload.eq(magnitude)
        with m.If(self.due):
            m.d.sync += [self.o.valid.eq(1), self.stuck.eq(~alive), alive.eq(0)]
        with m.Elif(self.toggled):
            m.d.sync += alive.eq(1)
        return m


class SpanPins(wiring.Component):
    """Follows the records that open and close spans.

    `open` rises at the second `pace` after `code` is set. Whatever watches the pins thus sees a
    steady code, and a gap even between two spans that touch.
    """

    i: In(stream.Signature(core.RECORD, always_ready=True))
    pace: In(1)
    open: Out(1)
    code: Out(records.INDEX_BITS)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        opened, settling = Signal(), Signal()
        with m.If(self.pace):
            m.d.sync += [settling.eq(opened), self.open.eq(settling)]
        with m.If(self.i.valid), m.Switch(self.i.payload.kind):
            with m.Case(Kind.OPENED.value):
                m.d.sync += [opened.eq(1), self.code.eq(self.i.payload.index + 1)]
            with m.Case(Kind.CLOSED.value):
                m.d.sync += [opened.eq(0), settling.eq(0), self.open.eq(0)]
        return m
