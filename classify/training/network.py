"""The recogniser's network in floating point, and its optimiser. JAX gives the gradients.

Each hidden layer is a convolution over time, batch normalisation and ReLU. Weights are kept by
name, such as "2.dense" and "2.scale", so that a pretrained start is a file of arrays.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from houghchip.classify.training.conditions import inputs_of, mixed
from houghchip.classify.training.quantise import EPSILON, Weights
from houghchip.classify.training.scenes import Labels
from houghchip.classify.training.shape import Shape
from houghchip.classify.training.takes import EITHER, NAMED, NOTHING

WEIGHT_DECAY = 0.05
SMOOTHING = 0.05  # the share of each label that goes to all classes alike
WEIGHT_OF = {NOTHING: 0.4, EITHER: 0.25, NAMED: 1.0}
MOMENTUM = 0.03  # with which the running mean and variance follow each batch

Array = Any  # of JAX
#: Takes [scene, step, output] and a batch's targets.
Loss = Callable[[Array, Any], Array]
#: Takes a batch's mixed measures, and gives [scene, step, feature].
Inputs = Callable[[Array], Array]


def detection_loss(scores: Array, labels: Labels) -> Array:
    """Cross-entropy of whether a class sounds, and of which. The first is not asked of EITHER."""
    something = jax.nn.logsumexp(scores[..., :-1], axis=-1)
    odds, logs = something - scores[..., -1], scores[..., :-1] - something[..., None]
    classes = logs.shape[-1]
    wanted = jax.nn.one_hot(labels.classes, classes) * (1 - SMOOTHING) + SMOOTHING / classes
    naming = -(wanted * logs).sum(axis=-1)
    by_target = {
        NOTHING: jax.nn.softplus(odds),
        EITHER: naming,
        NAMED: naming + jax.nn.softplus(-odds),
    }
    return jnp.mean(sum(WEIGHT_OF[t] * (labels.targets == t) * x for t, x in by_target.items()))


class Learner:
    """A network in training."""

    def __init__(
        self,
        shapes: Sequence[Shape],
        outputs: int,
        loss: Loss,
        start: Weights,
        seed: int,
        inputs_of: Inputs = inputs_of,
    ) -> None:
        """`start` has the inputs' "centre" and "gain", and any weights that are not random."""
        self._step = partial(_step, tuple(shapes), inputs_of, loss)
        random, inputs, fresh = np.random.default_rng(seed), len(start["centre"]), {}
        for n, (units, kernel, _) in enumerate(shapes):
            if kernel == 1:
                fresh[f"{n}.dense"] = random.normal(0, inputs**-0.5, (inputs, units))
            else:
                fresh[f"{n}.taps"] = random.normal(1 / kernel, 0.3, (kernel, units))
            fresh |= {f"{n}.scale": np.ones(units), f"{n}.offset": np.zeros(units)}
            fresh |= {f"{n}.mean": np.zeros(units), f"{n}.variance": np.ones(units)}
            inputs = units
        fresh |= {"last": np.zeros((inputs, outputs)), "biases": np.zeros(outputs)}
        every = {name: np.asarray(array, np.float32) for name, array in (fresh | start).items()}
        #: What the optimiser changes, and the statistics that it does not.
        self._learnt = {n: x for n, x in every.items() if not n.endswith(_STATISTICS)}
        self._statistics = {n: x for n, x in every.items() if n.endswith(_STATISTICS)}
        self._pretrained = {name: np.float32(name in start) for name in self._learnt}
        self._state = jax.jit(_OPTIMISER.init)(self._learnt)

    def learn(
        self, measures: Array, gains: Array, targets: Any, rate: float, pretrained_share: float = 1
    ) -> Array:
        """One step, in which pretrained weights move at a share of the rate. Returns the loss."""
        before, slowing = self._statistics["0.mean"], np.float32(1 - pretrained_share)
        state = self._learnt, self._statistics, self._state
        batch, rates = (measures, gains, targets), (np.float32(rate), slowing, self._pretrained)
        *state, loss = self._step(state, batch, rates)
        self._learnt, self._statistics, self._state = state
        np.asarray(before)  # waits for the step before, so that batches do not pile up
        return loss

    @property
    def weights(self) -> Weights:
        return {n: np.asarray(x, np.float64) for n, x in (self._learnt | self._statistics).items()}


_STATISTICS = "centre", "gain", "mean", "variance"
# Muon needs half of Adam's steps for the dense layers.
_OPTIMISER = optax.multi_transform(
    {"dense": optax.contrib.muon(2.0, weight_decay=WEIGHT_DECAY), "rest": optax.adam(1.0, b2=0.98)},
    lambda weights: {name: "dense" if name.endswith("dense") else "rest" for name in weights},
)


def _outputs(shapes: Sequence[Shape], weights: Any, values: Array) -> tuple[Array, Any]:
    """The last layer's outputs, and each hidden layer's mean and variance in this batch."""
    # XLA is a third quicker with a row for each step of each scene, and with means as products.
    scenes, steps, _ = values.shape
    statistics: dict[str, Array] = {}
    values = values.transpose(1, 0, 2).reshape(steps * scenes, -1)
    average = jnp.full(len(values), 1 / len(values))
    for n, (_, kernel, dilation) in enumerate(shapes):
        if kernel > 1:
            lags = [tap * dilation * scenes for tap in range(kernel)]
            past = jnp.pad(values, ((lags[-1], 0), (0, 0)))
            delayed = (past[lags[-1] - lag :][: len(average)] for lag in lags)
            values = sum(value * weights[f"{n}.taps"][k] for k, value in enumerate(delayed))
        else:
            values = values @ weights[f"{n}.dense"]
        mean = average @ values
        variance = jnp.maximum(average @ values**2 - mean**2, 0)
        scale = weights[f"{n}.scale"] * jax.lax.rsqrt(variance + EPSILON)
        values = jax.nn.relu(values * scale + (weights[f"{n}.offset"] - mean * scale))
        statistics |= {f"{n}.mean": mean, f"{n}.variance": variance}
    outputs = values @ weights["last"] + weights["biases"]
    return outputs.reshape(steps, scenes, -1).transpose(1, 0, 2), statistics


@partial(jax.jit, static_argnums=(0, 1, 2))
def _step(
    shapes: Sequence[Shape], inputs_of: Inputs, loss: Loss, state: Any, batch: Any, rates: Any
) -> Any:
    (learnt, statistics, momenta), (measures, gains, targets) = state, batch
    inputs = (inputs_of(mixed(measures, gains)) - statistics["centre"]) * statistics["gain"]

    def objective(weights: Any) -> tuple[Array, Any]:
        outputs, now = _outputs(shapes, weights, inputs)
        return loss(outputs, targets), now

    (value, now), gradients = jax.value_and_grad(objective, has_aux=True)(learnt)
    updates, momenta = _OPTIMISER.update(gradients, momenta, learnt)
    rate, slowing, pretrained = rates
    learnt = {n: x + rate * (1 - slowing * pretrained[n]) * updates[n] for n, x in learnt.items()}
    statistics |= {n: statistics[n] + MOMENTUM * (x - statistics[n]) for n, x in now.items()}
    return learnt, statistics, momenta, value
