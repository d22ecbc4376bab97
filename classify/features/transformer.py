"""Any feature set as a scikit-learn transformer."""

import os
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from houghchip.audio import AudioError, NothingToHear, Recording
from houghchip.audio.recording import Audio, as_recording
from houghchip.backends import as_backend
from houghchip.classify.data.clips import Unit
from houghchip.classify.features.recipe import Recipe
from houghchip.model.backend import Backend
from houghchip.model.config import ChipConfig
from houghchip.model.edges import Floats
from houghchip.model.errors import InputError


@dataclass(eq=False, repr=False)
class Features(TransformerMixin, BaseEstimator):
    """A scikit-learn transformer from sounds to rows of features. It learns nothing.

    It takes paths, recordings or signals rather than a table of numbers, and its tags say so.
    `check_estimator` therefore leaves out the checks that feed it tables.

    Parameters
    ----------
    features : str
        The name of a feature set, or several joined with "+".
    config : ChipConfig, optional
        The single array, for the features that use one.
    unit : "note" or "clip"
        Whether a sound is judged by its first note, or whole.
    rate : int
        The samples a second of signals that are given as arrays.
    backend : {"golden", "fast", "rtl"} or Backend, optional
        What runs the chip. The default is "fast". A board comes from `open_backend`.
    skipped : "raise" or "nan"
        Whether a sound with nothing to hear raises ValueError, or gives a row of NaN.
    """

    features: str = "bank"
    _: KW_ONLY
    config: ChipConfig | None = None
    unit: Unit = "note"
    rate: int = 44100
    backend: str | Backend | None = None
    skipped: str = "raise"

    def fit(self, X: object, y: object = None) -> Self:
        """Return the transformer. There is nothing to learn, so `X` and `y` are ignored."""
        return self

    def transform(self, X: Iterable[Audio]) -> Floats:
        """Return a row for each sound of `X`. Raises ValueError, naming any that is unreadable."""
        if self.skipped not in ("raise", "nan"):
            raise InputError(f'skipped is "raise" or "nan", not {self.skipped!r}')
        recipe, backend = self._recipe(), as_backend(self.backend)
        rows = [np.empty((0, len(recipe.feature_names)))]
        for index, source in enumerate(X):
            rate = None if isinstance(source, str | os.PathLike | Recording) else self.rate
            try:
                sound = recipe.hear(as_recording(source, rate), backend)
                rows.append(recipe.features_of(sound))
            except (AudioError, NothingToHear) as error:
                if self.skipped != "nan" or isinstance(error, AudioError):
                    name = source if isinstance(source, str | os.PathLike) else f"signal {index}"
                    raise InputError(f"{name}: {error}") from None
                rows.append(np.full((1, len(recipe.feature_names)), np.nan))
        return np.vstack(rows)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Return the name of each column. `input_features` is ignored."""
        return np.array(self._recipe().feature_names, object)

    def _recipe(self) -> Recipe:
        return Recipe(tuple(self.features.split("+")), self.config or ChipConfig(), self.unit)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        return tags
