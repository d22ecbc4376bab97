"""Printing that outlasts a reader who has left, or a terminal that was closed."""

import errno
import os
import sys
from pathlib import Path
from typing import TextIO

import click

#: What a write gives after the reader of a pipe has left, and after a terminal has hung up.
NOBODY_READS = (errno.EPIPE, errno.EIO)
#: The key under which the context of a command keeps an error of `print_line`.
PRINTING_ERROR = "houghchip.printing_error"


def print_line(line: object, file_follows: object) -> None:
    """Print a result. If that fails, the command ends, unless it still has a file to write.

    It then goes on, and `finish_printing` raises the error.
    """
    try:
        click.echo(line)
    except OSError as error:
        discard(sys.stdout)
        if not file_follows:
            raise
        if error.errno not in NOBODY_READS:  # a full disk is an error, but `| head` is none
            click.get_current_context().meta[PRINTING_ERROR] = error


def finish_printing(context: click.Context) -> None:
    sys.stdout.flush()
    if PRINTING_ERROR in context.meta:
        raise context.meta[PRINTING_ERROR]


def print_message(message: str) -> None:
    """Print to standard error. If that fails, there is nowhere left to say so."""
    try:
        click.echo(message, err=True)
    except OSError:
        discard(sys.stderr)


def discard(stream: TextIO) -> None:
    """Send the rest of a stream nowhere, so that Python's last flush of it cannot fail."""
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def replace_closed_streams() -> None:
    """A program that is started with `>&-` or the like has None for that stream."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
