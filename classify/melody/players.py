"""Names the instrument that plays a phrase, from the same frames that gave its notes."""

import numpy as np

from houghchip.classify.base.verdict import softmax
from houghchip.classify.data.clips import UNSURE
from houghchip.classify.recogniser.model import ChipModel
from houghchip.model.edges import Floats, Integers
from houghchip.model.recogniser.design import SCORE_UNIT
from houghchip.model.recogniser.fast import Network

#: The lowest and highest key of each label, over the usual sizes of its instrument.
RANGES = {
    **{"bassoon": (34, 76), "clarinet": (50, 94), "flute": (55, 98), "oboe-enghorn": (52, 93)},
    **{"saxophone": (36, 89), "frenchhorn": (33, 77), "trombone": (34, 74), "trumpet": (52, 87)},
    **{"tuba": (26, 65), "cello": (36, 84), "violin-viola": (48, 103), "violin-pizz": (48, 98)},
    **{"elecbass": (23, 67), "elecguitar": (36, 88), "elecguitar-dist": (36, 88)},
    **{"synthbass": (21, 84), "bells": (53, 84), "glockenspiel": (77, 108), "marimba": (36, 96)},
    **{"vibraphone": (48, 89), "xylophone": (54, 108)},
}
#: In mean log probability: what a label loses if all notes are out of its range, and how far the
#: passage's label may trail in one phrase and still be kept.
OUT_OF_RANGE_COST, LOYALTY = 6.0, 2.5
#: With less of a probability that an instrument sounds, a passage is a voice or an unknown one.
LEAST_PRESENCE = 0.25


class Players:
    """Runs a model of instruments along one stream, on the host."""

    def __init__(self, model: ChipModel) -> None:
        self._labels, self._recogniser = model.labels, model.recogniser
        self._network = Network(model.recogniser.layers)
        self._caution = model.calibration.caution if model.calibration else 0
        self._ranges = np.array([RANGES.get(label, (0, 127)) for label in model.labels]).T
        #: The features of a step that is not yet whole, and the rows of frames still to come.
        self._features = np.empty(0, np.int64)
        self._rows = np.zeros((model.recogniser.step_frames - 1, len(model.labels) + 3))

    def timbres(self, features: Integers) -> Floats:
        """A row for each of the next frames. `names` takes their sum over each note.

        A row has each label's weighted log probability, the weight, the probability that any
        instrument sounds, and a 1 that counts the frame.
        """
        known, width = np.r_[self._features, features.ravel()], self._recogniser.sizes[0]
        whole, self._features = np.split(known, [len(known) // width * width])
        scores = self._network(whole.reshape(-1, width)) / SCORE_UNIT
        # The model is wary of sounds that may be no note, but these are known to be notes.
        scores[:, -1] -= self._caution / SCORE_UNIT
        presence = 1 - softmax(scores)[:, -1:]
        logs, weights = np.log(softmax(scores[:, :-1]) + 1e-4), presence**2 + 1e-3
        rows = np.hstack([weights * logs, weights, presence, np.ones_like(presence)])
        rows = np.vstack([self._rows, np.repeat(rows, self._recogniser.step_frames, axis=0)])
        self._rows = rows[len(features) :]
        return rows[: len(features)]

    def names(self, timbres: Floats, keys: Integers, phrases: Integers) -> list[str | None]:
        """The instrument of each note of a passage, or None for a voice or an unknown one.

        `phrases` numbers each note's phrase. A phrase has the instrument of the whole passage,
        unless another is clearly likelier.
        """
        whole, names = self._scores(timbres, keys), []
        for phrase in range(phrases[-1] + 1):
            own = phrases == phrase
            scores = self._scores(timbres[own], keys[own])
            scores[whole.argmax()] += LOYALTY
            names.append(self._labels[scores.argmax()])
        presence, frames = timbres[:, -2:].sum(axis=0)
        is_known = presence >= LEAST_PRESENCE * frames
        return [names[n] if is_known and names[n] != UNSURE else None for n in phrases]

    def _scores(self, timbres: Floats, keys: Integers) -> Floats:
        (lowest, highest), total = self._ranges, timbres.sum(axis=0)
        outside = ((keys[:, None] < lowest) | (keys[:, None] > highest)).mean(axis=0)
        return np.asarray(total[:-3] / total[-3] - OUT_OF_RANGE_COST * outside)
