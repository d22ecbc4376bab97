import json
import math
import signal
import sys
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import click

from houghchip.audio.decoding import Block, piped_blocks
from houghchip.audio.live import blocks_of
from houghchip.classify.base.spans import Detected, Source, When, is_wanted
from houghchip.classify.loading import load_model
from houghchip.classify.segment.spans import Span
from houghchip.cli.common import backend_options, detection_options, for_each_file, print_line
from houghchip.cli.outputs import PICTURE_FILE
from houghchip.model.backend import Backend

if TYPE_CHECKING:
    from houghchip.report.plots import Waveform

FILES_ARGUMENT = click.argument("files", nargs=-1, required=True, type=click.Path(allow_dash=True))
PCM_OPTION = click.option(
    "--pcm",
    metavar="FORMAT:RATE:CHANNELS",
    help="Read samples that have no header, such as s16le:16000:1.",
)
WHEN_OPTION = click.option(
    "--when",
    type=click.Choice(get_args(When)),
    default="end",
    show_default=True,
    help="When a sound is reported. A start is a label of no length, or JSON with a null end.",
)
JSON_OPTION = click.option(
    "--json", "as_json", is_flag=True, help="Print a line of JSON for each sound."
)


def line_of(span: Detected, as_json: bool, **more: object) -> str:
    """An Audacity label, or JSON with `more` keys."""
    is_open = math.isinf(span.end)
    if not as_json:
        return str(Span(span.start, span.start if is_open else span.end, span.label))
    times = {"start": round(span.start, 3), "end": None if is_open else round(span.end, 3)}
    return json.dumps(span._asdict() | times | {"margin": getattr(span, "margin", None)} | more)


def until_interrupted(blocks: Iterable[Block]) -> Generator[Block, None, None]:
    """Ctrl-C is how live sound ends, so the span that is open then is still reported."""

    def interrupt(*_: object) -> None:
        signal.alarm(1)  # PyAV now and then swallows the exception, so it is raised again
        raise KeyboardInterrupt

    before = {name: signal.signal(name, interrupt) for name in (signal.SIGINT, signal.SIGALRM)}
    try:
        with suppress(KeyboardInterrupt):
            yield from blocks
    finally:
        signal.alarm(0)
        for name, handler in before.items():
            signal.signal(name, handler)


@contextmanager
def opened(file: str, pcm: str | None, waveform: "Waveform | None") -> Iterator[Source]:
    """The sound of a file or a pipe, all of which `waveform` has seen by the end of the block."""
    if file == "-" and sys.stdin.isatty():
        raise click.UsageError("- reads audio from a pipe. For the microphone, use `listen`")
    is_live = file == "-" or Path(file).is_fifo()
    if not is_live and pcm is None:
        yield file  # which a model may read in its own way, and more than once
        if waveform:
            deque(waveform.watch(blocks_of(file)), 0)
        return
    blocks = piped_blocks(sys.stdin.buffer, pcm) if file == "-" else blocks_of(file, pcm=pcm)
    source = until_interrupted(blocks) if is_live else (block for block in blocks)
    with suppress(*[KeyboardInterrupt] * is_live), closing(source):
        yield waveform.watch(source) if waveform else source


@click.command()
@FILES_ARGUMENT
@detection_options
@WHEN_OPTION
@JSON_OPTION
@PCM_OPTION
@click.option("--plot", type=PICTURE_FILE, help="Draw the timeline: a .png, .svg or .pdf.")
@backend_options()
def command(
    files: tuple[str, ...],
    model_name: str,
    threshold: float | None,
    when: When,
    as_json: bool,
    pcm: str | None,
    plot: Path | None,
    backend: Backend,
) -> None:
    """Print the sounds in each of FILES as Audacity labels.

    A file may have any length, and - is standard input. Of several files, each line starts with
    the file's name. A model for the chip reports what a board would, as the sound comes.
    """
    model = load_model(model_name).with_threshold(threshold)
    model.require_applicable(backend)
    timeline = None
    if plot:
        from houghchip.report.plots import save_figure
        from houghchip.report.timeline_picture import Timeline

        if len(files) > 1:
            raise click.UsageError("--plot draws one file")
        timeline = Timeline(model.labels, model.threshold)

    def label(file: str) -> None:
        name = f"{click.format_filename(file)}\t" * (len(files) > 1 and not as_json)
        with opened(file, pcm, timeline.waveform if timeline else None) as source:
            for span in model.detect(
                source, backend, when="both", watch=timeline.watch if timeline else None
            ):
                if is_wanted(span, when):
                    print_line(name + line_of(span, as_json, path=file), plot)
                if timeline and is_wanted(span, "end"):
                    timeline.spans.append(span)
        if timeline and plot:
            save_figure(timeline.figure(click.format_filename(Path(file).name)), plot)

    for_each_file(files, label)
