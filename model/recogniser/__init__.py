"""The always-on recogniser, in integers: a front end's frames, a causal network and a rule."""

from houghchip.model.recogniser.design import STEP, Layer, Recogniser, Rule
from houghchip.model.recogniser.front_end import (
    FRAME,
    FRONT_END,
    FULL_SCALE_LEVEL,
    MEASURES,
    FrontEnd,
)
from houghchip.model.recogniser.results import Detection, Level, Opening, Recognition

__all__ = [
    "FRAME",
    "FRONT_END",
    "FULL_SCALE_LEVEL",
    "MEASURES",
    "STEP",
    "Detection",
    "FrontEnd",
    "Layer",
    "Level",
    "Opening",
    "Recogniser",
    "Recognition",
    "Rule",
]
