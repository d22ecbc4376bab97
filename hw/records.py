"""What a recogniser sends: records of (kind, index, value, last)."""

from enum import IntEnum

FIELDS = "kind", "index", "value", "last"
#: What an array sends in their place.
EDGE_FIELDS = "phase", "amplitude_class", "votes", "last"

PHASE_BITS = 32
KIND_BITS, INDEX_BITS, VALUE_BITS = 4, 8, 32
#: A measure's `value` has the band's level in these low bits. Its signed period is above them.
MEASURE_BITS = 16
#: A closed span's `value` has in these low bits the number of STEP records that were sent after
#: that of its last step. Its largest lead is above them.
QUIET_BITS = 8


class Kind(IntEnum):
    """Records come in this order."""

    START = 0  # with `last`: the stream has ended, and the next sample starts another

    # A recogniser that is `measuring`, for each frame and in place of all that follows:
    MEASURE = 1  # index: the band, from the highest down

    # A recogniser, for each step:
    FEATURE = 4  # index: the feature. Only while it traces
    SCORE = 5  # index: the class
    CLOSED = 6  # index: the label. The end of a stream also closes a span
    OPENED = 7  # index: the label; value: its lead
    STEP = 8  # the step is over. value: the level of the loudest band in the latest frame

    # A board, between those:
    LEVEL = 9  # index: 1 if the microphone's data line is stuck; value: its peak


#: All that `sim.records.read_reports` needs of a recogniser.
RESULTS = Kind.START, Kind.CLOSED, Kind.OPENED, Kind.STEP
