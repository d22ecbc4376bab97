"""Calls the fast engine, which is the C code in this folder."""

import ctypes
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from houghchip.model.errors import ToolError


@cache
def _library() -> ctypes.CDLL:
    path = Path(__file__).parents[1] / "libfast.so"
    if not path.exists():
        raise ToolError(
            "the fast engine is not built: install houghchip with pip or `make install`"
        )
    return ctypes.CDLL(str(path))


@cache
def variants() -> tuple[str, ...]:
    """Return the instruction sets that this processor can run, the fastest last."""
    return ("portable", "avx2", "avx512")[: _library().count_variants()]


def best(name: str) -> str:
    """Return the name of the fastest variant of a function."""
    return f"{name}_{variants()[-1]}"


def call(name: str, *arguments: bytes | int | NDArray[Any] | None) -> int:
    """Call a function of the engine. Arrays go by their address, so they must be contiguous."""
    values = [ctypes.c_void_p(a.ctypes.data) if isinstance(a, np.ndarray) else a for a in arguments]
    result: int = getattr(_library(), name)(*values)
    return result
