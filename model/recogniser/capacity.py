"""How large a network a board has room for."""

from collections.abc import Iterable
from dataclasses import dataclass

from houghchip.model.errors import InputError
from houghchip.model.recogniser.design import Layer, Recogniser

# What a loaded model needs besides its weights.
HEADER_BYTES = 32
LAYER_BYTES = 16  # for each layer's shape
UNIT_BYTES = 4  # for each unit's bias and shift
#: A chip reads this many weights at once.
WORD_BYTES = 4


@dataclass(frozen=True)
class Capacity:
    """The sizes of a recogniser core's two memories."""

    #: For the weights, biases and shape of the network, and the rule.
    model_bytes: int
    #: For each layer's input, of this step and of the earlier steps that it reaches back to.
    activation_bytes: int

    @classmethod
    def least(cls, capacities: Iterable["Capacity"]) -> "Capacity":
        """Return the room that all of them have."""
        every = list(capacities)
        return cls(min(x.model_bytes for x in every), min(x.activation_bytes for x in every))

    def has_room(self, recogniser: Recogniser) -> bool:
        needed = needs(recogniser)
        return (
            needed.model_bytes <= self.model_bytes
            and needed.activation_bytes <= self.activation_bytes
        )

    def require_room(self, recogniser: Recogniser) -> None:
        """Raise InputError, saying what is too large, unless the recogniser fits."""
        needed = needs(recogniser)
        for what, need, room in (
            ("weights", needed.model_bytes, self.model_bytes),
            ("activations", needed.activation_bytes, self.activation_bytes),
        ):
            if need > room:
                raise InputError(
                    f"the network's {what} take {need:,} bytes, and the board has room for {room:,}"
                )


def needs(recogniser: Recogniser) -> Capacity:
    """Return the least capacity that holds a recogniser."""
    layers = recogniser.layers
    tables = sum(LAYER_BYTES + UNIT_BYTES * layer.units for layer in layers)
    activations = sum((layer.reach + 1) * layer.inputs for layer in layers)
    weights = sum(map(_weight_bytes, layers))
    return Capacity(HEADER_BYTES + tables + weights, activations)


def _weight_bytes(layer: Layer) -> int:
    """A word has a weight of each of four units, or in a depthwise layer four of one unit."""
    if layer.depthwise:
        return layer.units * whole_words(layer.kernel)
    return whole_words(layer.units) * layer.kernel * layer.inputs


def whole_words(count: int) -> int:
    """Round a count of bytes up to fill whole words."""
    return count + -count % WORD_BYTES
