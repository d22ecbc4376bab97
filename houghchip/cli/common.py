"""Options and output that several commands share."""

import functools
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import click

from houghchip.audio import AudioError, NothingToHear
from houghchip.backends import open_backend
from houghchip.cli.terminal import print_message
from houghchip.model.config import ChipConfig
from houghchip.model.errors import InputError
from houghchip.model.patterns import read_pattern
from houghchip.workers import Workers

if TYPE_CHECKING:
    from houghchip.sim.host.backend import BoardBackend

T = TypeVar("T")
File = TypeVar("File", str, Path)
Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

SECONDS_BETWEEN_LINES = 10
ARRAY_NAMES = "centre_hz", "sample_rate", "classes", "threshold", "pattern", "max_gain"


# --threshold is of two kinds, and a value of the other kind is told where it belongs.


def votes(given: str) -> int:
    if 0 < click.FLOAT(given) < 1:
        raise click.BadParameter(
            "here it is the whole number of votes that make an edge. For the probability that "
            "opens a span, give --threshold to `detect`, `listen` or `load`"
        )
    return int(click.INT(given))


def probability(given: str) -> float:
    if not 0 < click.FLOAT(given) < 1:
        raise click.BadParameter(
            "here it is a probability between 0 and 1. For the votes that make an edge, give "
            "--threshold to `edges`, `train` or `build`"
        )
    return float(given)


def with_options(command: Command, *options: Decorator) -> Command:
    for option in reversed(options):
        command = option(command)
    return command


def array_option(name: str, text: str, **settings: Any) -> Decorator:
    """The option for a field of ChipConfig. It is None unless it is given."""
    default = getattr(ChipConfig, name)
    kind = votes if name == "threshold" else type(default)
    text = f"{text}  [default: {default:g}]"
    return click.option(f"--{name.replace('_', '-')}", type=kind, help=text, **settings)


#: All of ARRAY_NAMES but --centre-hz, which training takes several times.
ARRAY_OPTIONS = (
    array_option("sample_rate", "The chip's samples a second."),
    array_option("classes", "Amplitude classes."),
    array_option("threshold", "Votes that make an edge."),
    click.option(
        "--pattern",
        metavar="FILE|HEIGHTS",
        callback=lambda _context, _option, given: None if given is None else read_pattern(given),
        help="An edge's heights from lag 1 on, in place of the sine: 0.2,0.6,0.9,1, or a file of "
        "them.",
    ),
    array_option("max_gain", "Level the sound as it comes, by up to this power of two."),
)


def config_options(command: Command) -> Command:
    """Adds the array's options, and passes them on as `config`."""

    @functools.wraps(command)
    def run(**given: Any) -> Any:
        if given["pattern"] is not None:
            refuse_given(["centre_hz"], "--pattern takes the place of the sine")
        values = {name: given.pop(name) for name in ARRAY_NAMES}
        array = {name: value for name, value in values.items() if value is not None}
        return command(config=ChipConfig(**array), **given)

    centre = array_option("centre_hz", "Frequency of the sine whose edges are sought.")
    return with_options(run, centre, *ARRAY_OPTIONS)


def model_option(text: str, default: str = "instruments") -> Decorator:
    return click.option("--model", "model_name", default=default, show_default=True, help=text)


def _each_once(
    _context: click.Context, _option: click.Parameter, names: tuple[str, ...]
) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


SPAN_THRESHOLD_OPTION = click.option(
    "--threshold",
    type=probability,
    metavar="P",
    help="The confidence, between 0 and 1, that a span needs.  [default: the model's]",
)
MODELS_OPTION = click.option(
    "--model",
    "model_names",
    multiple=True,
    default=["instruments"],
    callback=_each_once,
    help="A model file, or a shipped model such as instruments, pitch, words or sounds. Repeat it "
    "to run several.  [default: instruments]",
)


def model_for_board(names: Sequence[str]) -> str:
    """The name of the only model. Several are refused."""
    if len(names) > 1:
        raise click.UsageError(
            "a board holds one model at a time: give one --model, or run them all on the computer"
        )
    return names[0]


def backend_choice(default: str) -> list[Decorator]:
    return [
        click.option(
            "--backend",
            type=click.Choice(["golden", "fast", "rtl", "board"]),
            default=default,
            show_default=True,
            help="What runs the chip.",
        ),
        click.option("--port", help="Serial port of the board back end."),
    ]


def backend_options(default: str = "fast", model_name: str = "") -> Decorator:
    """Adds --backend and --port, and passes an open `backend`.

    `model_name` is the model of a command that has no --model.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(backend: str, port: str | None, **rest: Any) -> Any:
            name = rest.get("model_name", model_name)
            if backend == "board" and "model_names" in rest:
                name = model_for_board(rest["model_names"])
            with open_backend(backend, port) as opened:
                if backend == "board" and name:  # for the advice in a refusal
                    board = cast("BoardBackend", opened)
                    board.model_name, board.threshold = name, rest.get("threshold")
                return command(backend=opened, **rest)

        return with_options(run, *backend_choice(default))

    return decorate


WORKER_OPTIONS = (
    click.option("--jobs", type=click.IntRange(min=1), help="Processes.  [default: all cores]"),
    click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster."),
)


def worker_options(command: Command) -> Command:
    """Adds --jobs and --scheduler, and passes `workers`."""

    @functools.wraps(command)
    def run(jobs: int | None, scheduler: str | None, **rest: Any) -> Any:
        return command(workers=Workers(jobs, scheduler, progress), **rest)

    return with_options(run, *WORKER_OPTIONS)


def refuse_given(names: Iterable[str], reason: str) -> None:
    """Refuses the first of these options that the user gave, even at its default value."""
    context = click.get_current_context()
    for name in names:
        if context.get_parameter_source(name) is not click.core.ParameterSource.DEFAULT:
            raise click.UsageError(f"--{name.replace('_', '-')} has no effect: {reason}")


def for_each_file(paths: Iterable[File], work: Callable[[File], object]) -> None:
    """A bad file is named on standard error and the others are done; then exit 2."""
    failed = False
    for path in paths:
        try:
            work(path)
        except (AudioError, NothingToHear, InputError, FileNotFoundError) as error:
            name = "standard input" if path == "-" else click.format_filename(path)
            print_message(f"houghchip: {name}: {error}")
            failed = True
    if failed:
        sys.exit(2)


def progress(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """A bar on a terminal; elsewhere a line now and then."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            yield from bar.track(items, total=total, description=description)
        return
    last_line = time.monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        if time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
            click.echo(f"{description}: {done} of {total}", err=True)
            last_line = time.monotonic()
