"""A fitted classifier as plain arrays, and the arithmetic that several of them share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from houghchip.model.edges import Floats, Integers

Finite = Annotated[float, Meta(ge=-1e300, le=1e300)]


@dataclass(frozen=True, eq=False)
class Predictor(ABC):
    """Predicts with NumPy alone.

    Its fields are numbers, arrays or tuples of arrays. A model file stores them by their names,
    which therefore never change, and checks them against their annotations.
    """

    @abstractmethod
    def scores(self, rows: Floats) -> Floats:
        """Each row's log probability of each class, up to a constant for the row."""


def squared_distances(rows: Floats, points: Floats) -> Floats:
    lengths = (rows**2).sum(axis=1)[:, None] + (points**2).sum(axis=1)
    return np.asarray(np.maximum(lengths - 2 * rows @ points.T, 0))


def most_by_class(values: Floats, classes: Integers) -> Floats:
    """Each row's largest value among the columns of each class."""
    order = np.argsort(classes, kind="stable")
    starts = np.unique(classes[order], return_index=True)[1]
    return np.asarray(np.maximum.reduceat(values[:, order], starts, axis=1))
