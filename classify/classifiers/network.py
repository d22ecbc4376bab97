"""Dense networks that scikit-learn trains: `mlp` as it comes, and the regularised `net`."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from houghchip.classify.classifiers import Classifier, Labels
from houghchip.classify.classifiers.predictor import Predictor
from houghchip.classify.features import Settings
from houghchip.model.edges import Floats, Integers
from houghchip.model.errors import InputError

MOST_LAYERS = 8
MOST_UNITS = 4096
#: The rows of one step. scikit-learn gets each of them twice.
BATCH = 128
FIRST_LEARNING_RATE = 0.004
#: The number of steps at one learning rate. Between rounds, weights decay and Adam starts afresh.
ROUND = 50
#: The share of each target that goes to all classes alike.
SMOOTHING = 0.1
#: Unless `steps` is set, a data set gets so many epochs, within the numbers of steps below.
EPOCHS = 100
FEWEST_STEPS = 200
MOST_STEPS = 2000
#: Drawing dropout masks is slow. So they are drawn once, with so many rows more than a round
#: needs, and each round starts at another row.
SPARE_MASKS = 8 * BATCH


@dataclass(frozen=True, eq=False)
class Network(Predictor):
    """Dense layers with ReLU between them. One layer is a linear classifier."""

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]

    def scores(self, rows: Floats) -> Floats:
        for weights, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            rows = np.maximum(rows @ weights + bias, 0)
        last = rows @ self.weights[-1] + self.biases[-1]
        # scikit-learn gives two classes one output: the log odds of the second.
        return np.pad(last, ((0, 0), (1, 0))) if last.shape[1] == 1 else last


def hidden_widths(settings: Settings) -> list[int]:
    """The setting `layers` as numbers: `256-64` is two hidden layers."""
    widths = str(settings["layers"]).split("-")
    are_valid = (re.fullmatch("[0-9]{1,9}", w) and 1 <= int(w) <= MOST_UNITS for w in widths)
    if len(widths) > MOST_LAYERS or not all(are_valid):
        raise InputError(
            f"layers is like 128 or 256-64: at most {MOST_LAYERS} layers of 1 to {MOST_UNITS} "
            f"units, not {settings['layers']}"
        )
    return list(map(int, widths))


def settle_steps(settings: Settings, shape: tuple[int, ...]) -> Settings:
    """With `steps` at 0, their number goes by the size of the data set."""
    by_size = min(max(EPOCHS * shape[0] // BATCH, FEWEST_STEPS), MOST_STEPS)
    return {**settings, "steps": settings["steps"] or by_size}


def fit_net(rows: Floats, labels: Labels, settings: Settings, seed: int) -> Network:
    """Train on evenly drawn classes, with input dropout and smoothed labels.

    The learning rate falls to nothing, and the weights decay apart from their gradients.
    scikit-learn's Adam can do neither, so it trains in rounds, between which both are done.
    """
    from sklearn.neural_network import MLPClassifier

    _, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    if len(counts) < 2:
        raise InputError("a network needs rows of more than one class")
    steps = int(settle_steps(settings, rows.shape)["steps"])
    network = MLPClassifier(
        hidden_widths(settings),
        alpha=0,
        batch_size=2 * BATCH,
        beta_2=0.99,
        max_iter=1,
        warm_start=True,
        shuffle=False,
        random_state=seed,
    )
    examples = _Examples(rows, classes, float(settings["dropout"]), seed)
    for done in range(0, steps, ROUND):
        count = min(ROUND, steps - done)
        rate = FIRST_LEARNING_RATE * (1 - (done + count / 2) / steps)
        inputs, targets, shares = examples.draw(count * BATCH)
        network.set_params(learning_rate_init=rate)
        with _fixed_length_training():
            network.fit(inputs, targets, sample_weight=shares)
        for values in network.coefs_ + network.intercepts_:
            values *= (1 - rate * float(settings["decay"])) ** count

    weights = [values.astype(np.float64) for values in network.coefs_]
    biases = [values.astype(np.float64) for values in network.intercepts_]
    # Few clips show less of a class's variety than it has, so a new one lies further out.
    favour = -float(settings["rarity"]) * np.log(counts / counts.mean())
    if len(counts) == 2:  # the one output is the log odds of the second class
        favour = np.diff(favour)
    biases[-1] += favour
    return Network(tuple(weights), tuple(biases))


class _Examples:
    """Draws the rows of a round, with dropout, and their targets.

    scikit-learn takes only hard targets. So each row comes twice, with its own class and with a
    class at random. Their weights make the gradient, on average, that of a smoothed target.
    """

    def __init__(self, rows: Floats, classes: Integers, dropout: float, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._rows = rows.astype(np.float32)
        self._classes = classes
        counts = np.bincount(classes)
        self._class_count = len(counts)
        self._chances = 1 / (len(counts) * counts[classes])  # the same for every class
        longest_round = max(ROUND * BATCH, len(counts))
        shape = longest_round + SPARE_MASKS, rows.shape[1]
        is_kept = self._random.random(shape, np.float32) >= dropout
        self._masks = is_kept / np.float32(1 - dropout)

    def draw(self, size: int) -> tuple[Floats, Integers, NDArray[np.float32]]:
        """Return the inputs, targets and weights of `size` pairs of rows."""
        # A warm start demands that every class is among the targets.
        size = max(size, self._class_count)
        any_classes = self._random.permutation(np.arange(size) % self._class_count)
        drawn = self._random.choice(len(self._rows), size, p=self._chances)
        masks = self._masks[self._random.integers(SPARE_MASKS) :][:size]
        inputs = np.repeat(self._rows[drawn] * masks, 2, axis=0)
        targets = np.column_stack([self._classes[drawn], any_classes]).ravel()
        weights = np.tile([1 - SMOOTHING, SMOOTHING], size).astype(np.float32)
        return inputs, targets, weights


@contextmanager
def _fixed_length_training() -> Iterator[None]:
    """scikit-learn warns if it has not converged, and would turn Ctrl-C into a warning too."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Stochastic Optimizer: Maximum iterations")
        warnings.filterwarnings("error", "Training interrupted")
        try:
            yield
        except UserWarning as warning:
            raise warning.__context__ or warning from None


def _fit_mlp(rows: Floats, labels: Labels, settings: Settings, seed: int) -> Network:
    """The network of the study of animal sounds."""
    from sklearn.neural_network import MLPClassifier
    from sklearn.utils.class_weight import compute_sample_weight

    network = MLPClassifier(
        hidden_widths(settings),
        alpha=settings["decay"],
        batch_size=min(int(settings["batch"]), len(rows)),
        learning_rate_init=settings["rate"],
        max_iter=settings["epochs"],
        n_iter_no_change=settings["epochs"],
        random_state=seed,
    )
    with _fixed_length_training():
        network.fit(rows, labels, sample_weight=compute_sample_weight("balanced", labels))
    return Network(tuple(network.coefs_), tuple(network.intercepts_))


NET = Classifier(
    fit_net,
    Network,
    {"layers": "128", "steps": 0, "dropout": 0.2, "decay": 0.3, "rarity": 0.6},
    {"steps": (0, 1_000_000), "dropout": (0, 0.99), "decay": (0, 100), "rarity": (-10, 10)},
    hidden_widths,
    settle_steps,
    grid=lambda _: {"dropout": [0.05, 0.2, 0.4]},
)
MLP = Classifier(
    _fit_mlp,
    Network,
    {"layers": "256-128-64", "rate": 0.001, "batch": 10, "epochs": 60, "decay": 0.0001},
    {"rate": (1e-9, 1), "batch": (1, 1_000_000), "epochs": (1, 100_000), "decay": (0, 1000)},
    hidden_widths,
    grid=lambda _: {"decay": [0.0001, 0.01, 0.1]},
)
