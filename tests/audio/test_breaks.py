"""Signals strike only where sound is read, and errors wait for the work that is under way."""

import signal

import pytest

from houghchip.audio import AudioError, NothingToHear, breaks
from houghchip.audio.breaks import DeferredError, Interrupted, deferred_signals, interruptible

SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


@pytest.fixture(autouse=True)
def harmless_signals():
    """Whatever the shell has set, a signal that gets through must not end the test run."""
    before = {number: signal.signal(number, signal.default_int_handler) for number in SIGNALS}
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


@pytest.mark.parametrize("number", SIGNALS)
def test_a_signal_during_the_work_waits_for_the_next_read(number):
    done = []
    with pytest.raises(Interrupted, match=number.name), deferred_signals():
        for item in interruptible("abc"):
            signal.raise_signal(number)
            signal.raise_signal(number)  # as `timeout` and some shells do
            done.append(item)
    assert done == ["a"] and signal.getsignal(number) is signal.default_int_handler


def test_a_signal_after_the_last_read_is_not_forgotten():
    with pytest.raises(Interrupted), deferred_signals(until_ctrl_c=True):
        signal.raise_signal(signal.SIGTERM)
    with deferred_signals():  # nor does it reach the next block
        assert list(interruptible("abc")) == ["a", "b", "c"]


def test_a_signal_that_is_repeated_later_stops_the_work_at_once(monkeypatch):
    monkeypatch.setattr(breaks, "PATIENCE_SECONDS", -1)
    with pytest.raises(Interrupted), deferred_signals():
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)
        pytest.fail("the work went on")


def test_a_hangup_is_ignored_under_nohup():
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with deferred_signals():
        signal.raise_signal(signal.SIGHUP)
        assert list(interruptible("abc")) == ["a", "b", "c"]


def failing(error):
    yield "heard"
    raise error


def test_a_break_is_the_cause_if_too_little_came_before_it():
    with pytest.raises(AudioError), DeferredError() as deferred:
        assert list(deferred.until_error(failing(AudioError("cut off")))) == ["heard"]
        raise NothingToHear("it is too short")


def test_a_refusal_of_the_sound_is_not_deferred():
    with pytest.raises(NothingToHear):
        list(DeferredError().until_error(failing(NothingToHear("it lies above the band"))))
