"""The computer's microphone, through PortAudio."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from houghchip.audio.breaks import waiting_for_sound
from houghchip.audio.decoding import Block
from houghchip.audio.errors import AudioError

log = logging.getLogger(__name__)

BLOCK_SECONDS = 0.05
BUFFER_SECONDS = 0.4  # for which the program may be held up without losing samples


@contextmanager
def open_microphone(device: str | None = None) -> Iterator[tuple[str, Iterator[Block]]]:
    """Give the name of an input device, and its sound at its own rate, without end.

    `device` is a number or a part of a name; the default is the system's. Raises AudioError if
    PortAudio or the device is missing, or the device fails.
    """
    try:
        import sounddevice
    except OSError:
        raise AudioError(
            "the microphone needs the PortAudio library: install it with "
            "`apt install libportaudio2` or `dnf install portaudio`"
        ) from None
    except Exception as error:  # its PortAudioError, which cannot be named until it is imported
        raise AudioError(f"the computer's sound system did not start: {error.args[0]}") from None
    inputs = [one for one in sounddevice.query_devices() if one["max_input_channels"]]
    if not inputs:
        raise AudioError(
            "this computer has no microphone. Give a board's --port, or pipe sound into "
            "`houghchip detect -`"
        )
    try:
        chosen = int(device) if device and device.isdecimal() else device
        found = sounddevice.query_devices(chosen, "input")
    except (ValueError, OverflowError, sounddevice.PortAudioError):
        wanted = f"no single microphone matches {device!r}" if device else "no default microphone"
        listed = "".join(f"\n{one['index']:4}  {one['name']}" for one in inputs)
        raise AudioError(f"{wanted}: give --device a number or name from these:{listed}") from None
    try:
        with sounddevice.InputStream(
            device=found["index"], channels=1, dtype="int16", latency=BUFFER_SECONDS
        ) as stream:
            yield found["name"], _blocks(stream)
    except sounddevice.PortAudioError as error:
        raise AudioError(f"the microphone {found['name']!r} failed: {error.args[0]}") from None


def _blocks(stream: Any) -> Iterator[Block]:
    rate, frames = round(stream.samplerate), 0
    while True:
        with waiting_for_sound():
            samples, overflowed = stream.read(round(BLOCK_SECONDS * rate))
        if overflowed:
            log.warning("Samples were dropped at %.1f s: the computer fell behind", frames / rate)
        frames += len(samples)
        yield Block(rate, samples / 32768)
