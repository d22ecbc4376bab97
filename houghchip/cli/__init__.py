"""The command line's entry point. `commands.py` finds and runs each command."""

import logging
import sys

import click

from houghchip.cli.commands import Commands


class _Messages(logging.Handler):
    """Looks standard error up each time, since a progress bar redirects it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr, flush=True)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="houghchip")
def main() -> None:
    """Find the rising edges of sound with a Hough-transform chip, and name the sound."""
    logger = logging.getLogger("houghchip")
    logger.handlers = [_Messages()]
    logger.setLevel(logging.INFO)
