"""Which part of a trained model a board gets, and the notice that goes with it."""

from houghchip.classify.base.model import Model
from houghchip.model.design import Design
from houghchip.model.errors import InputError


def design_for(model: Model) -> Design:
    """Return what a board holds for `model`. Raises InputError unless that is one design."""
    design, *others = model.designs
    if others:
        raise InputError(
            "the model's features need both an array and a recogniser's front end, and a board "
            "holds one"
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
