"""Keeps what was heard when sound breaks off: at damage in a file, or at a signal such as Ctrl-C.

Each stage that works on a stream holds something back, such as half a block, an open span or the
notes of a passage. An exception would throw all that away. So `deferred_signals` lets a signal
strike only where sound is read, and `DeferredError` makes an error there look like the end of the
sound, until the stages after it have finished.
"""

import signal
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from types import TracebackType
from typing import Self, TypeVar

from houghchip.audio.errors import AudioError, NotFinite, NothingToHear

T = TypeVar("T")

#: Shells and `timeout` may send one signal twice. After this long, a second one is the user's wish
#: to stop at once.
PATIENCE_SECONDS = 1.0


class DeferredError:
    """A context that holds back the error which ended a stream, and raises it at its own end.

    For example, this yields all the spans up to a cut in the file, and then raises::

        with DeferredError() as deferred:
            yield from spans_in(deferred.until_error(blocks))
    """

    def __init__(self) -> None:
        self.error: BaseException | None = None

    def until_error(self, items: Iterable[T]) -> Iterator[T]:
        """Yield `items`, and simply end if they raise an error or are interrupted."""
        try:
            yield from items
        except (Exception, KeyboardInterrupt) as error:
            if not is_break(error):
                raise
            self.keep(error)

    def keep(self, error: BaseException | None) -> None:
        """Hold back `error`, unless there is an earlier one, which is then the cause."""
        self.error = self.error or error

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, _kind: object, raised: BaseException | None, _traceback: TracebackType | None
    ) -> None:
        # If too little came before the break to be judged, the break is the error to report.
        if self.error and (raised is None or isinstance(raised, AudioError | NothingToHear)):
            raise self.error


def is_break(error: BaseException) -> bool:
    """Tell whether what was heard before `error` still holds. A refusal of the sound voids it."""
    return isinstance(error, NotFinite) or not isinstance(error, NothingToHear)


class Interrupted(KeyboardInterrupt):
    """SIGINT, SIGTERM or SIGHUP has asked the program to stop."""

    def __init__(self, number: int) -> None:
        super().__init__(f"stopped by {signal.Signals(number).name}")
        self.number = number


@dataclass
class _Signals(threading.local):
    """What `deferred_signals` has caught. Python runs handlers in the main thread alone."""

    first: Interrupted | None = None
    arrived_at: float = 0.0
    was_raised: bool = False
    may_raise: bool = False

    def catch(self, number: int, _frame: object) -> None:
        if self.first is None:
            self.first = Interrupted(number)
            self.arrived_at = time.monotonic()
        elif time.monotonic() - self.arrived_at > PATIENCE_SECONDS:
            raise self.first
        if self.may_raise:
            self.raise_once()

    def raise_once(self) -> None:
        """Only once, since the work that follows may have to read a file again."""
        if self.first and not self.was_raised:
            self.was_raised = True
            raise self.first


_signals = _Signals()


@contextmanager
def deferred_signals(*, until_ctrl_c: bool = False) -> Iterator[None]:
    """Let SIGINT, SIGTERM and SIGHUP interrupt only the reading of sound.

    The block then ends by raising Interrupted. With `until_ctrl_c`, the sound is live, so Ctrl-C
    is its normal end and raises nothing.
    """
    if threading.current_thread() is not threading.main_thread():  # which alone gets signals
        yield
        return
    numbers = [signal.SIGINT]
    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            numbers.append(number)
    handlers_before = {number: signal.signal(number, _signals.catch) for number in numbers}
    try:
        yield
    except KeyboardInterrupt:
        _signals.first = _signals.first or Interrupted(signal.SIGINT)
    except (AudioError, NothingToHear, BrokenPipeError):
        if not _signals.first:  # the signal may also have ended the other programs of a pipeline
            raise
    finally:
        for number, handler in handlers_before.items():
            signal.signal(number, handler)
        caught = _signals.first
        _signals.first = None
        _signals.was_raised = False
    if caught and not (until_ctrl_c and caught.number == signal.SIGINT):
        raise caught


def check_signals() -> None:
    """Raise Interrupted if `deferred_signals` holds a signal back."""
    _signals.raise_once()


@contextmanager
def waiting_for_sound() -> Iterator[None]:
    """Mark a call that may block for ever, and that a signal must therefore interrupt."""
    _signals.may_raise = True
    try:
        check_signals()
        yield
    finally:
        _signals.may_raise = False


def interruptible(items: Iterable[T]) -> Iterator[T]:
    """Yield `items`, each of which is waited for as in `waiting_for_sound`."""
    remaining = iter(items)
    while True:
        # A signal may come just as an item does. No line of Python runs between the wait and the
        # list, so that item is not lost.
        arrived: list[T] = []
        try:
            with waiting_for_sound():
                arrived.extend(islice(remaining, 1))
        except Interrupted:
            yield from arrived
            raise
        if not arrived:
            return
        yield from arrived
