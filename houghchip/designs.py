"""Which parts of a trained model run on the chip, and which of them a board gets."""

from houghchip.classify.base.model import Model
from houghchip.classify.classifiers.triggered import TriggeredModel
from houghchip.hw.board.boardfile import Board, find_board
from houghchip.model.design import Design
from houghchip.model.errors import InputError


def designs_of(model: Model, board: Board | None = None) -> list[Design]:
    """Return a model's recogniser, or else the bank and the array that its features come from.

    A model of the triggered recogniser may have a bank for each family of FPGA, and `board` then
    chooses one. Raises InputError if the model needs no chip.
    """
    if board and isinstance(model, TriggeredModel):
        for smaller in model.smaller:
            if find_board(smaller.board).family == board.family:
                return smaller.designs
    return model.designs


def design_for(board: Board, model: Model) -> Design:
    """Return what `board` holds for `model`. Raises InputError unless that is one design."""
    design, *others = designs_of(model, board)
    if others:
        raise InputError(
            "the model's features need both an array and a bank, and a board holds one"
        )
    return design


def notice_of(model: Model) -> str:
    """Return the text that goes wherever a model's weights do, with its training data's notice."""
    notice = str(model.about.get("notice") or "The model's file has no notice of that data.")
    return (
        "The MIT licence of houghchip does not cover this model's weights.\n"
        "Their terms follow from the data that the model was trained on.\n\n"
        f"{notice.encode(errors='replace').decode().strip()}\n"  # JSON can hold half a character
    )
