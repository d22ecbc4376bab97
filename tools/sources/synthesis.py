"""Speech and music that are made up, because few recordings have light enough terms."""

import json
import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import mido
import numpy as np
import onnxruntime
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperConfig, PiperVoice, SynthesisConfig

from houghchip.audio import Signal
from tools.sources.soundfont import FONT, RATE, play

#: Piper's voices that were trained on public-domain recordings.
VOICES = "ljspeech", "john"
#: Reading English words by another language's rules gives sounds that English lacks.
ACCENTS = "en-us", "en-us", "en-us", "en", "de", "es", "sv"
WORD_LISTS = [Path(f"/usr/share/dict/scowl/english-words.{size}") for size in (10, 20, 35)]
SMALL_WORDS = "the the a a of and to in is it that for with he she was you I we they at my an"
OPENINGS = ["hey", "hello", "okay", "hi", "oh", "well", "so", "please"]
SCALES = (0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), (0, 3, 5, 7, 10)
DRUM_CHANNEL, TICKS_A_BEAT = 9, 480


def speech(voice: str, *, phrases: bool) -> Iterator[Signal]:
    """Sentences of random words, or `phrases` of up to three words with a pause after each."""
    stem = f"en/en_US/{voice}/medium/en_US-{voice}-medium.onnx"
    model, config = (hf_hub_download("rhasspy/piper-voices", stem + end) for end in ("", ".json"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    piper = PiperVoice(
        onnxruntime.InferenceSession(model, options),
        PiperConfig.from_dict(json.loads(Path(config).read_text())),
    )
    lists = [
        [word for word in path.read_text("latin-1").split() if word.isalpha() and word.isascii()]
        for path in WORD_LISTS
    ]
    random = np.random.default_rng([VOICES.index(voice), phrases])

    def word(small_share: float) -> str:
        is_small = random.random() < small_share
        words = SMALL_WORDS.split() if is_small else lists[random.integers(len(lists))]
        return words[random.integers(len(words))]

    def said(words: list[str]) -> Signal:
        piper.config.espeak_voice = random.choice(ACCENTS)
        manner = SynthesisConfig(length_scale=random.uniform(0.8, 1.15), noise_w_scale=1.0)
        text = " ".join(words) + random.choice(list("..?!"))
        signal = np.concatenate([part.audio_float_array for part in piper.synthesize(text, manner)])
        return soxr.resample(signal, piper.config.sample_rate, RATE)

    def phrase() -> Signal:
        opening = [random.choice(OPENINGS)] * (random.random() < 0.2)
        signal = said(opening + [word(0.1) for _ in range(random.choice([1, 1, 1, 2, 2, 3]))])
        return np.pad(signal, (0, int(random.uniform(0.15, 0.5) * RATE)))

    while True:
        if phrases:
            yield np.concatenate([phrase() for _ in range(6)])
        else:
            yield said([word(0.3) for _ in range(random.integers(10, 24))])


def music() -> Iterator[Signal]:
    """Pieces of twelve seconds for up to five random instruments, most of them with drums."""
    for seed in count():
        with tempfile.TemporaryDirectory() as scratch:
            _piece(np.random.default_rng(seed)).save(score := Path(scratch, "piece.mid"))
            yield play(FONT, score)[: 12 * RATE]


def _piece(random: np.random.Generator) -> mido.MidiFile:
    scale = SCALES[random.integers(len(SCALES))]
    keys = [12 * octave + step for octave in range(2, 8) for step in scale] + random.integers(12)
    beats_a_minute = random.uniform(60, 170)
    piece = mido.MidiFile(ticks_per_beat=TICKS_A_BEAT)
    piece.add_track().append(mido.MetaMessage("set_tempo", tempo=mido.bpm2tempo(beats_a_minute)))
    channels = [*range(random.integers(1, 6)), *[DRUM_CHANNEL] * random.choice([0, 1, 2, 3])]
    for channel in channels:
        track, beats, drums = piece.add_track(), 0.0, channel == DRUM_CHANNEL
        program = 0 if drums else int(random.integers(112))
        track.append(mido.Message("program_change", channel=channel, program=program))
        place, kit = random.integers(4, len(keys) - 10), random.integers(35, 60, 3)
        chord = [0, 2, 4][: random.choice([1, 1, 2, 3])]
        lengths = random.choice([0.25, 0.5, 0.5, 1, 1, 2] if drums else [0.25, 0.5, 1, 1, 2, 4], 3)
        while beats < beats_a_minute / 5:
            place = np.clip(place + random.integers(-2, 3), 0, len(keys) - 5)
            notes = [random.choice(kit)] if drums else [keys[place + up] for up in chord]
            length, velocity = random.choice(lengths), int(random.integers(60, 120))
            for note in notes:
                track.append(mido.Message("note_on", channel=channel, note=note, velocity=velocity))
            for number, note in enumerate(notes):
                ticks = 0 if number else int(length * TICKS_A_BEAT)
                track.append(mido.Message("note_off", channel=channel, note=note, time=ticks))
            beats += length
    return piece
