"""The sounds that `pitch` is trained on, and the others that it is tested on."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.random import Generator

from houghchip.audio import Recording
from houghchip.classify import augmentation as alter
from houghchip.classify.augmentation import Wave
from houghchip.classify.data.folders import audio_files
from houghchip.classify.training import conditions
from houghchip.classify.training.surroundings import Surroundings
from tools import shipping
from tools.sources.melodies import Melody, log_uniform
from tools.sources.sampler import Instrument, font_notes, made_up_instrument, played, sampled
from tools.sources.soundfont import FONT, RATE
from tools.sources.voices import Voice

#: Training never hears these sources of notes, this font, or each fifth speaker.
TEST_SOURCES = "freepats", "freesound", "ixox", "mtg"
TEST_FONT = FONT.with_name("TimGM6mb.sf2")
UNPITCHED = "clock_tick", "crackling_fire", "dog", "helicopter", "rain", "sea_waves", "sneezing"
SHARES = {"recorded": 0.27, "font": 0.2, "made up": 0.1, "sung": 0.26, "spoken": 0.1, "noise": 0.07}


def speakers(data: Path, *, heard: bool = True) -> list[Path]:
    return [p for n, p in enumerate(sorted(audio_files(data / "talk"))) if (n % 5 > 0) == heard]


def voices(paths: list[Path]) -> list[Voice]:
    return [voice for voice in map(Voice.of, paths) if len(voice.syllables) >= 4]


@dataclass(frozen=True)
class Sources:
    recorded: list[Instrument]
    fonts: list[Instrument]
    voices: list[Voice]
    noises: list[Wave]
    rooms: tuple[Path, ...]

    @classmethod
    def for_training(cls, data: Path, scratch: Path) -> Self:
        notes = [c for c in shipping.licensed_notes(data) if c.source not in TEST_SOURCES]
        fonts = [c for font in (FONT, shipping.SECOND_FONT) for c in font_notes(font, scratch)]
        noises = [clip.path for clip in shipping.sounds(data).clips if clip.label in UNPITCHED][::2]
        noises += [data / "backgrounds" / f"{x}.flac" for x in ("doing_the_dishes", "running_tap")]
        return cls(
            list(sampled(notes).values()),
            list(sampled(fonts).values()),
            voices(speakers(data)),
            [Recording(path).signal(RATE).astype(np.float32) for path in noises],
            tuple(shipping.rooms(data)),
        )

    def scenes(self, seconds: float, random: Generator) -> Iterator[Melody]:
        """Melodies and other sounds without end, as microphones might hear them."""
        while True:
            kind = random.choice(list(SHARES), p=list(SHARES.values()))
            dry = self._dry(kind, 1.1 * seconds, random)
            yield self._recorded(dry, seconds, random)
            # A second hearing costs less than a new performance. Hum must stay at its pitch.
            semitones = random.choice([-5, -3, -2, -1, 1, 2, 3]) * (kind != "noise")
            yield self._recorded(dry.transposed(semitones), seconds, random)

    def _dry(self, kind: str, seconds: float, random: Generator) -> Melody:
        voice = self.voices[random.integers(len(self.voices))]
        match kind:
            case "sung":
                return voice.sung(seconds, random)
            case "spoken":
                return voice.spoken(seconds, random)
            case "noise" if random.random() < 0.5:
                return Melody.without_notes(self._noise(int(seconds * RATE), random))
            case "noise":
                return Melody.without_notes(conditions.made_up_noise(int(random.integers(1 << 30))))
            case "made up":
                instrument = made_up_instrument(random)
            case _:
                choice = self.recorded if kind == "recorded" else self.fonts
                weights = np.sqrt([len(instrument) for instrument in choice])
                instrument = choice[random.choice(len(choice), p=weights / weights.sum())]
        return played(instrument, seconds, log_uniform(0.11, 0.9, random), random)

    def _noise(self, length: int, random: Generator) -> Wave:
        noise = self.noises[random.integers(len(self.noises))]
        return np.resize(noise[random.integers(len(noise) // 2) :], length)

    def _recorded(self, dry: Melody, seconds: float, random: Generator) -> Melody:
        length = round(seconds * RATE)
        surroundings = Surroundings(rooms=self.rooms if random.random() < 0.6 else ())
        sound = np.pad(dry.sound[:length], (0, max(length - len(dry.sound), 0)))
        if random.random() < 0.1:  # as from a synthesiser, with digital silence between the notes
            return dry._replace(sound=sound)
        sound = conditions.as_recorded(alter.at_peak(sound), random, surroundings)[:length]
        level = sound.std() * alter.amplitude_of(-random.triangular(2, 10, 70))
        noise = (self._noise if random.random() < 0.15 else surroundings.noise)(len(sound), random)
        return dry._replace(sound=sound + noise * (level / (noise.std() + 1e-9)))
