"""Format 3, which is format 2 with the 16 kHz front end in place of the FIR filters.

A model that has neither is still written as format 2, so that earlier releases can read it.
"""

from houghchip.classify.modelfile.format2 import Stored, holds_recogniser

#: The versions of the `bank` features that come from the FIR filters.
FIR_BANK_VERSIONS = 1, 2


def holds_fir_filters(stored: Stored) -> bool:
    """Tell whether a model's object is of the front end that releases up to 0.3.0 had."""
    if holds_recogniser(stored):
        return "bank" in stored["front_end"]
    return stored["recipe"]["features"].get("bank") in FIR_BANK_VERSIONS


def needs_format_3(stored: Stored) -> bool:
    has_front_end = holds_recogniser(stored) or "front_end" in stored["recipe"]
    return has_front_end and not holds_fir_filters(stored)
