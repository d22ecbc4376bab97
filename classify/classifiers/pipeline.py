"""A fitted classifier with the scaling in front of it: from feature rows to scores."""

import math
from dataclasses import dataclass, replace

import numpy as np

from houghchip.classify.classifiers.predictor import Predictor
from houghchip.model.edges import Floats, Integers
from houghchip.model.errors import InputError

ROWS_AT_ONCE = 256  # kernels and distances take memory by the row


@dataclass(frozen=True, eq=False)
class Scaling:
    """Picks columns, standardises them and, with a `projection`, takes principal components."""

    columns: Integers
    centre: Floats
    spread: Floats
    projection: Floats | None = None

    def apply(self, rows: Floats) -> Floats:
        standard = (rows[:, self.columns] - self.centre) / self.spread
        return standard if self.projection is None else standard @ self.projection


def standardise(values: Floats, columns: list[int] | None = None, alike: bool = False) -> Scaling:
    """Constant features are dropped. Those that are scaled `alike` keep their proportions."""
    chosen = np.arange(values.shape[1]) if columns is None else np.array(columns)
    centre, spread = values[:, chosen].mean(axis=0), values[:, chosen].std(axis=0)
    varies = spread > 1e-10 * np.maximum(np.abs(centre), 1e-10)
    if not varies.any():
        raise InputError("no feature differs between the training clips")
    if alike:
        spread[:] = spread[varies].mean()
    return Scaling(chosen[varies], centre[varies], spread[varies])


def with_components(scaling: Scaling, values: Floats, count: int) -> Scaling:
    """The components keep their proportions, and get the unit mean variance of features."""
    from sklearn.decomposition import PCA

    rows = scaling.apply(values)
    pca = PCA(min(count, len(rows) - 1, rows.shape[1]), svd_solver="full").fit(rows)
    return replace(
        scaling, projection=pca.components_.T / math.sqrt(pca.explained_variance_.mean())
    )


@dataclass(frozen=True, eq=False)
class Pipeline:
    labels: tuple[str, ...]
    scaling: Scaling
    classifier: str
    predictor: Predictor
    #: As given or tuned.
    settings: dict[str, float | str]

    def scores(self, rows: Floats, labels: list[str] | None = None) -> Floats:
        """A column for each label. Of other `labels`, those not trained on get minus infinity."""
        starts = range(0, len(rows), ROWS_AT_ONCE)
        blocks = (self.scaling.apply(rows[start : start + ROWS_AT_ONCE]) for start in starts)
        own = np.vstack([np.empty((0, len(self.labels))), *map(self.predictor.scores, blocks)])
        if labels is None:
            return own
        scores = np.full((len(rows), len(labels)), -np.inf)
        scores[:, [labels.index(label) for label in self.labels]] = own
        return scores
