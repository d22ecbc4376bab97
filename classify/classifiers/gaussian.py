"""Classifiers with a normal density for each class, and equal priors."""

from dataclasses import dataclass

import numpy as np

from houghchip.classify.classifiers import Classifier, Labels
from houghchip.classify.classifiers.network import Network
from houghchip.classify.classifiers.predictor import Predictor
from houghchip.classify.features import Settings
from houghchip.model.edges import Floats, Integers
from houghchip.model.errors import InputError

#: Of a standardised feature. Without it, a class in which a count is always 0 rules out all others.
LEAST_VARIANCE = 1e-3
#: A feature that keeps less of its variance than this, given the others, is their function.
SINGULAR = 1e-9


@dataclass(frozen=True, eq=False)
class Gaussians(Predictor):
    """A normal density for each class. Naive Bayes keeps only the diagonals of `whiteners`."""

    means: Floats
    whiteners: Floats
    offsets: Floats

    def scores(self, rows: Floats) -> Floats:
        whiten = np.matmul if self.whiteners.ndim == 3 else np.multiply
        distances = [
            (whiten(rows - mean, whitener) ** 2).sum(axis=1)
            for mean, whitener in zip(self.means, self.whiteners, strict=True)
        ]
        return np.asarray(self.offsets - np.column_stack(distances) / 2)


def class_gaussians(
    rows: Floats, classes: Integers, pooling: float, gamma: float
) -> tuple[Floats, Floats]:
    """Each class's mean and regularised covariance. A class of one row has no spread of its own."""
    members = [rows[classes == c] for c in range(classes.max() + 1)]
    means = np.array([member.mean(axis=0) for member in members])
    centred = [member - mean for member, mean in zip(members, means, strict=True)]
    scatters = np.array([member.T @ member for member in centred])
    freedom = np.array([len(member) - 1 for member in members])
    pooled = scatters.sum(axis=0) / max(freedom.sum(), 1)
    mixed = (1 - pooling) * scatters / np.maximum(freedom, 1)[:, None, None] + pooling * pooled
    size = rows.shape[1]
    spheres = np.trace(mixed, axis1=1, axis2=2)[:, None, None] / size * np.eye(size)
    return means, (1 - gamma) * mixed + gamma * spheres


def _equal_priors(labels: Labels) -> Floats:
    count = len(np.unique(labels))
    return np.full(count, 1 / count)


def _regularisation(settings: Settings) -> tuple[float, float]:
    return float(settings["lambda"]), float(settings["gamma"])


def _fit_rda(rows: Floats, labels: Labels, settings: Settings, _seed: int) -> Predictor:
    """Regularised discriminant analysis (Friedman 1989), as R's klaR defines it."""
    from scipy.linalg import lapack

    names, classes = np.unique(labels, return_inverse=True)
    means, covariances = class_gaussians(rows, classes, *_regularisation(settings))
    whiteners = np.empty_like(covariances)
    for index, covariance in enumerate(covariances):
        upper, failed = lapack.dpotrf(covariance)
        if failed or (np.diag(upper) ** 2 <= SINGULAR * np.diag(covariance)).any():
            raise InputError(
                f"the covariance of class {names[index]} is singular: it has "
                f"{(classes == index).sum()} samples for {rows.shape[1]} features, or one "
                "feature follows from others. Give it more samples, or raise λ and γ"
            )
        whiteners[index] = lapack.dtrtri(upper)[0]
    return Gaussians(means, whiteners, np.log(np.diagonal(whiteners, axis1=1, axis2=2)).sum(axis=1))


def _fit_lda(rows: Floats, labels: Labels, _settings: Settings, _seed: int) -> Predictor:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    if len(rows) == len(np.unique(labels)):
        raise InputError("LDA needs two or more training clips in some class")
    lda = LinearDiscriminantAnalysis(priors=_equal_priors(labels)).fit(rows, labels)
    return Network((lda.coef_.T,), (lda.intercept_,))


def _fit_qda(rows: Floats, labels: Labels, _settings: Settings, _seed: int) -> Predictor:
    from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

    for label in np.unique(labels):
        members = rows[labels == label]
        spreads = np.linalg.svd(members - members.mean(axis=0), compute_uv=False) ** 2
        rank = (spreads / len(members) > SINGULAR).sum()
        if rank < rows.shape[1]:
            raise InputError(
                f"QDA cannot fit class {label}: its covariance is singular, as its "
                f"{len(members)} training clips vary in only {rank} of {rows.shape[1]} "
                "directions. Select fewer features (--select), or use rda, which borrows "
                "from the other classes"
            )
    qda = QuadraticDiscriminantAnalysis(priors=_equal_priors(labels), tol=0).fit(rows, labels)
    scalings = np.array(qda.scalings_)
    whiteners = np.array(qda.rotations_) / np.sqrt(scalings)[:, None, :]
    return Gaussians(qda.means_, whiteners, -np.log(scalings).sum(axis=1) / 2)


def _fit_bayes(rows: Floats, labels: Labels, _settings: Settings, _seed: int) -> Predictor:
    from sklearn.naive_bayes import GaussianNB

    bayes = GaussianNB(priors=_equal_priors(labels), var_smoothing=LEAST_VARIANCE).fit(rows, labels)
    return Gaussians(bayes.theta_, bayes.var_**-0.5, -np.log(bayes.var_).sum(axis=1) / 2)


RDA = Classifier(
    _fit_rda,
    Gaussians,
    {"lambda": 0.1, "gamma": 0.01},
    {"lambda": (0, 1), "gamma": (0, 1)},
    grid=lambda _: {
        "lambda": [0.03, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0],
        "gamma": [0.0, 0.01, 0.05, 0.15, 0.4],
    },
    as_rda=_regularisation,
)
LDA = Classifier(_fit_lda, Network, as_rda=lambda _: (1, 0))
QDA = Classifier(_fit_qda, Gaussians, as_rda=lambda _: (0, 0))
BAYES = Classifier(_fit_bayes, Gaussians, as_rda=lambda _: (0, LEAST_VARIANCE), diagonal=True)
