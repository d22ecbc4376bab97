"""Our own classifiers as scikit-learn estimators."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from houghchip.classify.base.verdict import softmax
from houghchip.classify.classifiers import Labels, class_numbers, classifier, lvq
from houghchip.classify.classifiers.predictor import Predictor
from houghchip.classify.features import Settings
from houghchip.model.edges import Floats


class _Estimator(ClassifierMixin, BaseEstimator):
    """Fits and predicts with the same code as the classifier `_name` of the commands."""

    _name: ClassVar[str]
    _fewest_features: ClassVar[int] = 1

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to the rows `X` and their labels `y`. Raises ValueError for a bad parameter."""
        given = self.get_params()
        random = given.pop("random_state", None)
        given = {"lambda" if key == "pooling" else key: value for key, value in given.items()}
        settings = classifier(self._name).checked(given)
        rows, labels = validate_data(
            self, X, y, dtype=np.float64, ensure_min_features=self._fewest_features
        )
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        self.predictor_ = self._fit(rows, labels, settings, random)
        return self

    def _fit(self, rows: Floats, labels: Labels, settings: Settings, random: Any) -> Predictor:
        is_seed = isinstance(random, int)
        seed = random if is_seed else check_random_state(random).randint(2**31)
        return classifier(self._name).fit(rows, labels, settings, seed)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return the probability of each class for each row of `X`, in the order of `classes_`."""
        check_is_fitted(self)
        return softmax(self.predictor_.scores(validate_data(self, X, reset=False, dtype=float)))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the likeliest label of each row of `X`."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


@dataclass(eq=False, repr=False)
class RDA(_Estimator):
    """Regularised discriminant analysis: a normal density for each class, with equal priors.

    Parameters
    ----------
    pooling : float
        λ, from 0 to 1. It moves each covariance from the class's own (QDA) to the pooled one (LDA).
    gamma : float
        γ, from 0 to 1. It then moves the covariance towards a sphere, so standardise the features
        first. Röver used 0; the small default lets dependent features train too.
    """

    _name = "rda"

    pooling: float = 0.1
    gamma: float = 0.01


@dataclass(eq=False, repr=False)
class PoissonModel(_Estimator):
    """Röver's Poisson model: the likeliest training note that is near in pitch gives the label.

    It takes the unscaled rows of the `occupancy` features: the counts, the pitch in octaves and
    the duration in seconds. Only the pitch may be negative.

    Parameters
    ----------
    m : float
        How many semitones from a note the training notes may lie.
    """

    _name, _fewest_features = "poisson", 2

    m: float = 2

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # It reads rows as counts, so it cannot score well on the checks' blobs.
        tags.input_tags.positive_only = tags.classifier_tags.poor_score = True
        return tags


@dataclass(eq=False, repr=False)
class Net(_Estimator):
    """The network that `houghchip train` fits by default. Standardise the features first.

    Parameters
    ----------
    layers : str
        The widths of the hidden layers, such as "128" or "256-64".
    steps : int
        The number of batches of 128 rows. With 0 it is 100 epochs, but from 200 to 2,000 steps.
    dropout : float
        The share of the features that each training row loses.
    decay : float
        Weight decay, as a multiple of the learning rate.
    rarity : float
        How much classes with few rows are favoured. With 0 they are not.
    random_state : int, RandomState or None
        Seeds the first weights and the batches.
    """

    _name = "net"

    layers: str = "128"
    _: KW_ONLY
    steps: int = 0
    dropout: float = 0.2
    decay: float = 0.3
    rarity: float = 0.6
    random_state: int | np.random.RandomState | None = 0


@dataclass(eq=False, repr=False)
class LVQ(_Estimator):
    """Learning vector quantisation: the nearest of a few prototypes gives the label.

    Parameters
    ----------
    variant : str
        "lvq1" draws the nearest prototype towards a row of its class, and otherwise pushes it away.
        On a miss, "pull" also draws in the nearest of the true class, so that none starves.
        "lvq2.1" moves the two nearest if just one is right and the row lies in the window between
        them. "lvq3" also draws in both if both are right.
    prototypes : int
        How many each class gets.
    rate : float
        The first learning rate, above 0 and at most 1.
    schedule : str
        How the rate falls from pass to pass: "constant", "linear", "sqrt" or "log".
    passes : int
        Passes through the rows, which are shuffled for each.
    metric : str
        "euclidean" or "dot".
    normalise : str
        What is kept at unit length: "none", the "prototypes", or "all", which includes the rows.
    start : str
        Prototypes start as rows of their own "class", or as "random" rows.
    window : float
        The relative width of the window of LVQ2.1 and LVQ3.
    epsilon : float
        The share of the rate by which LVQ3 draws in two right prototypes.
    random_state : int, RandomState or None
        Seeds the first prototypes and the order of the rows.

    Attributes
    ----------
    prototypes_, prototype_labels_ : ndarray
        The prototypes and their labels.
    history_ : ndarray
        The prototypes before training and after each pass.
    """

    _name = "lvq"

    variant: str = "pull"
    _: KW_ONLY
    prototypes: int = 1
    rate: float = 0.1
    schedule: str = "linear"
    passes: int = 50
    metric: str = "euclidean"
    normalise: str = "none"
    start: str = "class"
    window: float = 0.3
    epsilon: float = 0.2
    random_state: int | np.random.RandomState | None = 0

    def _fit(self, rows: Floats, labels: Labels, settings: Settings, random: Any) -> Predictor:
        stages = list(lvq.passes(rows, class_numbers(labels), settings, check_random_state(random)))
        self.history_ = np.array([stage.points for stage in stages])
        self.prototypes_ = stages[-1].points
        self.prototype_labels_ = self.classes_[stages[-1].classes]
        return lvq.sharpened(stages[-1], rows)
