"""The features of a data set, as one table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from houghchip.classify.data.corpus import Corpus
from houghchip.classify.features.recipe import Recipe
from houghchip.model.edges import Floats, Integers


@dataclass(frozen=True, eq=False, kw_only=True)
class FeatureTable(Corpus):
    """The features of a data set, as `extract` returns them.

    Attributes
    ----------
    recipe : Recipe
        Which features they are. Its `feature_names` name the columns.
    clips : sequence of Clip
        All clips, the skipped among them.
    values : ndarray
        A row for each clip that was not skipped, or for each frame of it.
    clip_of_row : ndarray
        Each row's index into `clips`.
    skipped : dict
        By the index of a clip, why it gave no features.
    """

    recipe: Recipe
    values: Floats
    clip_of_row: Integers

    @property
    def classes(self) -> Integers:
        """Each row's index into `labels`."""
        return self.clip_classes[self.clip_of_row]

    def rows_of(self, clips: Integers) -> Integers:
        return np.flatnonzero(np.isin(self.clip_of_row, clips))

    def subset(self, clips: Sequence[int]) -> Self:
        rows = self.rows_of(np.array(clips))
        clip_of_row = np.searchsorted(clips, self.clip_of_row[rows])
        return replace(super().subset(clips), values=self.values[rows], clip_of_row=clip_of_row)
