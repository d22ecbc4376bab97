"""A model for the chip as a model file holds it. The class here is that part of its schema."""

from dataclasses import dataclass

from houghchip.classify.base.model import StoredModel
from houghchip.classify.modelfile.format2 import Probability, Weight
from houghchip.classify.recogniser.confidence import Calibration
from houghchip.classify.recogniser.spans import Timing
from houghchip.model.recogniser import FrontEnd, Layer, Rule


@dataclass
class StoredChipModel(StoredModel):
    front_end: FrontEnd
    layers: tuple[Layer, ...]
    rule: Rule
    timing: Timing
    least_presence: Probability
    onset_weight: Weight
    calibration: Calibration | None = None
    first_key: int = 0
    #: None stands for `snaps_by_default`.
    snap_to_onsets: bool | None = None


def snaps_by_default(onset_weight: float, calibration: Calibration | None) -> bool:
    """What a file without `snap_to_onsets` means.

    Release 0.3.0 had no such key. Its recognisers of notes are the ones that weigh onsets. Those of
    earlier releases, which have no calibration, never moved their spans.
    """
    return onset_weight > 0 and calibration is not None
