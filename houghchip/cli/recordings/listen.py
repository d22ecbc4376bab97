import math
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from itertools import islice

import click

from houghchip.audio.decoding import Block
from houghchip.audio.microphone import open_microphone
from houghchip.classify.base.spans import When
from houghchip.classify.loading import load_model
from houghchip.classify.recogniser.model import ChipModel
from houghchip.cli.common import detection_options, refuse_given
from houghchip.cli.recordings.detect import JSON_OPTION, WHEN_OPTION, line_of, until_interrupted
from houghchip.model.config import FULL_SCALE
from houghchip.model.recogniser import Detection, Level, Opening

METER_DB, METER_WIDTH = 80, 40
METER_FALL = 0.7  # of the peak shown, from one report to the next
DEAD_SECONDS = 2  # of one value from a computer's microphone, which may start with zeros


@click.command()
@click.option("--port", help="A board's serial port.  [default: the computer's microphone]")
@click.option("--device", help="The number or name of the computer's microphone.")
@detection_options
@click.option("--count", type=click.IntRange(1), help="Stop after this many lines.")
@WHEN_OPTION
@JSON_OPTION
def command(
    port: str | None,
    device: str | None,
    model_name: str,
    threshold: float | None,
    count: int | None,
    when: When,
    as_json: bool,
) -> None:
    """Print each sound that a microphone hears as an Audacity label, until interrupted.

    The microphone is the computer's or, with --port, a board's. A board names the sounds by
    itself, and the model gives the words for its labels.
    """
    if port:
        refuse_given(["device"], "a board listens to its own microphone")
    model = load_model(model_name).with_threshold(threshold)
    recogniser = model.recogniser  # which refuses any model that cannot report live
    assert isinstance(model, ChipModel)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        stack.callback(Meter.clear)
        if port:
            from houghchip.sim.host.backend import BoardBackend

            name, board = f"the board on {port}", stack.enter_context(BoardBackend(port))
            board.model_name, board.threshold = model_name, threshold
            spans = model.spans(_metered_reports(board.listen(recogniser)), when)
        else:
            name, blocks = stack.enter_context(open_microphone(device))
            heard = stack.enter_context(closing(until_interrupted(_metered_blocks(blocks))))
            spans = model.detect(heard, when=when)
        click.echo(f"Listening to {name}. Stop with Ctrl-C.", err=True)
        for span in islice(spans, count):
            Meter.clear()
            click.echo(line_of(span, as_json))


class Meter:
    """Shows the input level on a terminal, and says anywhere when the input dies or comes back."""

    def __init__(self, dead_input: str) -> None:
        self._dead_input, self._stuck, self._peak = dead_input, False, 0.0

    def show(self, level: Level) -> None:
        if level.stuck != self._stuck:
            self.clear()
            click.echo(self._dead_input if level.stuck else "The microphone is back.", err=True)
        self._stuck, self._peak = level.stuck, max(level.peak, METER_FALL * self._peak)
        if sys.stderr.isatty():
            decibels = 20 * math.log10(max(self._peak, 1) / 32768)
            bar = "#" * round(METER_WIDTH * (1 + decibels / METER_DB))
            remark = "  no signal" if level.stuck else "  too loud" * (level.peak >= 32767)
            # The cursor goes back, so that any other message overwrites the meter.
            line = f"[{bar:{METER_WIDTH}}] {decibels:3.0f} dBFS{remark}\033[K\r"
            click.echo(line, err=True, nl=False)

    @staticmethod
    def clear() -> None:
        if sys.stderr.isatty():
            click.echo("\r\033[K", err=True, nl=False)


def _metered_blocks(blocks: Iterable[Block]) -> Iterator[Block]:
    meter = Meter("The microphone sends only silence: is it muted, or is access to it denied?")
    unchanged = 0.0  # seconds
    for block in blocks:
        low, high = block.samples.min(), block.samples.max()
        unchanged = (unchanged + len(block.samples) / block.rate) * (low == high)
        meter.show(Level(round(FULL_SCALE * max(high, -low)), bool(unchanged > DEAD_SECONDS)))
        yield block


def _metered_reports(
    reports: Iterable[Detection | Opening | Level],
) -> Iterator[Detection | Opening]:
    meter = Meter("The microphone's data line is stuck: check its wires and its power.")
    for report in reports:
        if isinstance(report, Level):
            meter.show(report)
        else:
            yield report
