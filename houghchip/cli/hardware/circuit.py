"""The options that `build` and `virtual-board` share: which board, holding what."""

import functools
from collections.abc import Callable
from typing import Any

import click

from houghchip.classify.loading import load_model
from houghchip.cli.common import ARRAY_NAMES, Command, config_options, refuse_given, with_options
from houghchip.designs import design_for, notice_of
from houghchip.hw.board.boardfile import BOARDS, find_board
from houghchip.hw.board.circuits import Circuit
from houghchip.hw.cores import CORES
from houghchip.model.config import ChipConfig

OWN_THRESHOLD = (
    "here it counts an array's votes, and --model has its own. To change the probability at which "
    "a board reports a sound, use `houghchip load --threshold`"
)


def circuit_options(default_board: str | None) -> Callable[[Command], Command]:
    """Add those options, and pass on the `circuit` that they describe."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(
            board: str, model: str | None, core: str | None, config: ChipConfig, **rest: Any
        ) -> Any:
            chosen = find_board(board)
            if model is None:
                return command(circuit=Circuit(chosen, config, core), **rest)
            refuse_given(["threshold"], OWN_THRESHOLD)
            refuse_given(ARRAY_NAMES, "it applies to an array, not to --model: it has its own")
            loaded = load_model(model)
            circuit = Circuit(chosen, design_for(loaded), core, notice_of(loaded))
            return command(circuit=circuit, **rest)

        settings: Any = {"default": default_board} if default_board else {"required": True}
        return with_options(
            run,
            click.option(
                "--board",
                metavar="BOARD",
                help=f"A board file, or one of {', '.join(sorted(BOARDS))}.",
                show_default=True,
                **settings,
            ),
            click.option(
                "--model",
                help="A model file, or a shipped model such as instruments. The board gets its "
                "recogniser if it was trained --for-chip, or else what its features come from.  "
                "[default: an array]",
            ),
            click.option(
                "--core",
                type=click.Choice(list(CORES)),
                help="Of a single array. The parallel one needs an ECP5.  [default: folded]",
            ),
            config_options,
        )

    return decorate
