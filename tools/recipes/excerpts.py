"""The source of scenes for recordings that bring a target for each of their frames."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from houghchip.classify.training.frames import Measures, at_standard_level, frames_in
from houghchip.classify.training.scenes import (
    Library,
    Sound,
    Targets,
    any_speed,
    at_speed,
    excerpt,
)


class Labelled(NamedTuple):
    measures: Measures
    targets: Targets
    #: How often each of its frames is drawn, against those of the others.
    weight: float = 1


class Excerpts:
    """A `scenes.Source`. A scene is a stretch of one recording, or several short ones in a row."""

    def __init__(
        self,
        recordings: Sequence[Labelled],
        noises: Sequence[Measures],
        silent_targets: Targets,
        *,
        speed: float = 1,
        lag_seconds: float = 0,
    ) -> None:
        """They are slowed or hurried by up to `speed`. Their targets come `lag_seconds` late."""
        self.library = Library()
        self.silent_targets = silent_targets
        self._places = self.library.add([at_standard_level(x.measures) for x in recordings])
        self._targets = [recording.targets for recording in recordings]
        self._noises = self.library.add([at_standard_level(noise) for noise in noises])
        self._weight_so_far = np.cumsum([len(x.measures) * x.weight for x in recordings])
        self._speed = speed
        self._lag = frames_in(lag_seconds)

    def sounds(self, frames: int, random: Generator) -> Iterator[Sound]:
        while True:
            drawn = random.random() * self._weight_so_far[-1]
            number = int(np.searchsorted(self._weight_so_far, drawn))
            place = self._places[number]
            speed = any_speed(self._speed, random)
            length = min(int(np.ceil(frames * speed)), len(place))
            first = random.integers(len(place) - length + 1)
            order = at_speed(first + np.arange(length), speed)
            targets = {name: values[order] for name, values in self._targets[number].items()}
            yield Sound(place.start + order, len(order), targets, first_target=self._lag)

    def noise(self, frames: int, under_db: float, random: Generator) -> Sound:
        return Sound(excerpt(self._noises, frames, random), frames, gain_db=-under_db)
