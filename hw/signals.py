"""Helpers for writing Amaranth, which the array, the recogniser and the proofs share."""

from typing import Any

from amaranth import Module, Shape, Signal, Value


def scratch(name: str, shape: Any) -> Signal:
    """Return a register without a reset, for a value that is always written before it is used."""
    return Signal(shape, name=name, reset_less=True)


def named(m: Module, name: str, value: Value, shape: Any = None) -> Signal:
    """Return a signal that carries `value`.

    Amaranth builds an expression again wherever it is used, but builds a signal only once. Within
    an `If` or a state the signal is 0 at other times, which takes a gate for each bit.
    """
    signal = Signal(value.shape() if shape is None else Shape.cast(shape), name=name)
    m.d.comb += signal.eq(value)
    return signal
