"""The melodies, speech and noise that `pitch` is trained on, as microphones might hear them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import soxr
from numpy.random import Generator

from houghchip.audio import Recording
from houghchip.classify import augmentation
from houghchip.classify.augmentation import Sometimes, Wave, augmented, log_uniform, one_of
from houghchip.classify.training import frames
from houghchip.classify.training.noises import made_up_noise
from houghchip.classify.training.settings import FOR_CLIPS
from tools.sources.melodies import Melody
from tools.sources.sampler import Instrument, made_up_instrument, played
from tools.sources.soundfont import FONT, RATE
from tools.sources.voices import Voice

#: Training never hears these sources of notes or this font.
TEST_SOURCES = ("freepats", "freesound", "ixox", "mtg")
TEST_FONT = FONT.with_name("TimGM6mb.sf2")

#: The share of each kind of performance.
SHARES = {
    "recorded notes": 0.27,
    "rendered notes": 0.2,
    "made-up notes": 0.1,
    "song": 0.26,
    "speech": 0.1,
    "recorded noise": 0.035,
    "made-up noise": 0.035,
}
#: The length of a melody's usual note.
BEAT_SECONDS = (0.11, 0.9)
#: A second hearing in another key costs less than a new performance. Whole semitones keep it in
#: tune, so the augmentation does not transpose.
SECOND_KEYS = (-5, -3, -2, -1, 1, 2, 3)
AUGMENTATION = replace(
    FOR_CLIPS.copies.augmentation,
    semitones=(0, 0),
    noise_db=Sometimes(0.7, -50, -2),
    hum_db=Sometimes(0.25, -50, -2),
)
#: The melodies that are left as they are, as from a synthesiser, with silence between the notes.
UNALTERED_SHARE = 0.1
RECORDED_ROOM_SHARE = 0.6  # the other rooms are made up
FEWEST_SYLLABLES = 4  # that a voice needs to sing with


def voices(paths: Sequence[Path]) -> list[Voice]:
    return [voice for voice in map(Voice.of, paths) if len(voice.syllables) >= FEWEST_SYLLABLES]


def read(path: Path) -> Wave:
    return Recording(path).signal(RATE).astype(np.float32)


def at_rate(sound: Wave, rate: int) -> Wave:
    return np.asarray(soxr.resample(sound, RATE, rate))


@dataclass(frozen=True)
class Performers:
    recorded: Sequence[Instrument]
    rendered: Sequence[Instrument]
    voices: Sequence[Voice]
    noises: Sequence[Wave]
    rooms: Sequence[Path]

    def melodies(self, seconds: float, rate: int, random: Generator) -> Iterator[Melody]:
        """Yield melodies and other sounds of this length and sample rate, without end."""
        while True:
            kind = str(random.choice(list(SHARES), p=list(SHARES.values())))
            dry = self._performed(kind, 1.1 * seconds, random)
            yield self._recorded(dry, seconds, rate, random)
            if not kind.endswith("noise"):  # hum must stay at its pitch
                dry = dry.transposed(one_of(SECOND_KEYS, random))
            yield self._recorded(dry, seconds, rate, random)

    def _performed(self, kind: str, seconds: float, random: Generator) -> Melody:
        match kind:
            case "song":
                return one_of(self.voices, random).sung(seconds, random)
            case "speech":
                return one_of(self.voices, random).spoken(seconds, random)
            case "recorded noise":
                noise = one_of(self.noises, random)
                start = random.integers(len(noise) // 2)
                return Melody.without_notes(np.resize(noise[start:], int(seconds * RATE)))
            case "made-up noise":
                noise = made_up_noise(int(random.integers(1 << 30)))
                return Melody.without_notes(soxr.resample(noise, frames.RATE, RATE))
            case "made-up notes":
                instrument = made_up_instrument(random)
            case "recorded notes":
                instrument = _one_instrument(self.recorded, random)
            case _:
                instrument = _one_instrument(self.rendered, random)
        return played(instrument, seconds, log_uniform(*BEAT_SECONDS, random), random)

    def _recorded(self, dry: Melody, seconds: float, rate: int, random: Generator) -> Melody:
        length = round(seconds * rate)
        sound = at_rate(dry.sound, rate)[:length]
        sound = augmentation.at_peak(np.pad(sound, (0, length - len(sound))))
        if random.random() >= UNALTERED_SHARE:
            rooms = self.rooms if random.random() < RECORDED_ROOM_SHARE else ()
            sound = augmented(sound, rate, AUGMENTATION, random, rooms).sound
        return Melody(sound, dry.notes[dry.notes[:, 0] < seconds])


def _one_instrument(instruments: Sequence[Instrument], random: Generator) -> Instrument:
    """Draw one. Those with more notes are likelier, but not in proportion."""
    weights = np.sqrt([len(instrument) for instrument in instruments])
    return instruments[random.choice(len(instruments), p=weights / weights.sum())]
