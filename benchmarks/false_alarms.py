"""What recognisers find, and their false alarms in hours of sound that no training has heard.

python -m benchmarks.false_alarms JOB...

The jobs are `wake`, `wake:WORD:SEED`, `shipped`, and `peer`, which needs pymicro-wakeword. The
speech and the music are Debian's fillets-ng-data-cs, fillets-ng-data-nl, hyperrogue-music and
singularity-music. DEBIAN_ROOT names the folder in which they are unpacked, if not installed.
"""

import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import joblib
import numpy as np

import houghchip as hc
from benchmarks.peers import micro_frames
from houghchip.audio import AudioError, Recording
from houghchip.classify.base.model import Model
from houghchip.classify.base.trainer import AlarmRate
from houghchip.classify.data import Dataset
from houghchip.classify.data.folders import audio_files
from houghchip.classify.training.alarms import spans_in
from houghchip.classify.training.frames import FRAME_RATE, RATE, Measures
from houghchip.model.edges import Samples
from houghchip.model.recogniser import FRONT_END, fast
from houghchip.model.recogniser.fast import measure

DATA = Path(os.environ["HOUGHCHIP_DATA"])
SHARE = Path(os.environ.get("DEBIAN_ROOT", "/")) / "usr/share"
WAKE_WORDS = "amelia", "athena", "hey-chatterbox", "hey-computer", "happy"
TAKES, LONGEST_SECONDS = 20, 150
SOUNDS = {
    "speech": sorted(SHARE.glob("games/fillets-ng/sound/**/[cn][sl]/*.ogg")),
    "music": sorted(
        [*SHARE.glob("hyperrogue/music/*.ogg"), *SHARE.glob("games/singularity/**/*.ogg")]
    ),
    "street": list(audio_files(DATA / "urban")),
}


def minutes_of(kind: str, rate: int) -> Iterator[Samples]:
    """The recordings of one kind at half of full scale, joined into about a minute at a time."""
    pending: list[Samples] = []
    for path in SOUNDS[kind]:
        try:
            signal = Recording(path).signal(rate, 0, LONGEST_SECONDS * rate)
        except AudioError as error:
            print(f"  skipped {path.name}: {error}")
            continue
        pending.append((signal / max(np.abs(signal).max(initial=0), 1e-9) * 16384).astype(np.int16))
        if sum(map(len, pending)) > 60 * rate or path == SOUNDS[kind][-1]:
            yield np.concatenate(pending)
            pending.clear()


@joblib.Memory("build/false_alarms", verbose=0).cache
def measures_of(kind: str) -> list[Measures]:
    """Every model has the same front end, so it runs once."""
    return [measure(FRONT_END, minute).astype(np.int16) for minute in minutes_of(kind, RATE)]


def print_alarms(model: Model) -> None:
    for kind in SOUNDS:
        alarms, recogniser = 0, model.recogniser
        for minute in (minutes := measures_of(kind)):
            alarms += len(spans_in(fast.scores(recogniser.layers, minute), recogniser.rule))
        print(f"  {kind}: {AlarmRate(alarms, sum(map(len, minutes)) / FRAME_RATE / 3600)}")


def wake(word: str = "", seed: str = "0") -> None:
    """Twenty random takes train, as `houghchip train --for-chip` does, and the others test."""
    clips = [*hc.open_dataset(DATA / "wake").clips]
    # Speech Commands has a speaker for nearly every take, and the start never heard this word.
    clips += hc.open_dataset(DATA / "words" / "happy").clips
    for label in [word] if word else WAKE_WORDS:
        own = [clip for clip in clips if clip.label == label]
        own = [own[n] for n in np.random.default_rng(int(seed)).permutation(len(own))]
        started = time.perf_counter()
        model = hc.train(Dataset(label, tuple(own[:TAKES])), for_chip=True)
        seconds = time.perf_counter() - started
        spans = np.array([len(list(model.detect(clip.path))) for clip in own[TAKES:]])
        others = [any(model.detect(clip.path)) for clip in clips if clip.label != label]
        print(
            f"{label}: trained in {seconds:.0f} s; found {np.mean(spans > 0):.1%} of {len(spans)} "
            f"takes, {np.sum(spans > 1)} twice; taken for it: {sum(others)} of {len(others)} others"
        )
        print_alarms(model)


def shipped() -> None:
    for name in "words", "sounds", "instruments":
        print(name)
        print_alarms(hc.load_model(name))


def peer() -> None:
    """microWakeWord's published models in the same speech."""
    import pymicro_wakeword as micro

    models = {model.value: micro.MicroWakeWord.from_builtin(model) for model in micro.Model}
    features, frames = micro.MicroWakeWordFeatures(), 0
    fired: dict[str, list[int]] = {name: [] for name in models}
    for minute in minutes_of("speech", 16_000):
        for frame in micro_frames(features, minute):
            frames += 1
            for name, model in models.items():
                fired[name] += [frames] * bool(model.process_streaming(frame))
    for name, times in fired.items():
        alarms = int(np.sum(np.diff(times, prepend=-1000) > 100))  # one a second at most
        size = Path(micro.__file__).with_name("models").joinpath(f"{name}.tflite").stat().st_size
        print(f"  {name}, {size:,} bytes: {AlarmRate(alarms, frames / 100 / 3600)}")


if __name__ == "__main__":
    if missing := [kind for kind, paths in SOUNDS.items() if not paths]:
        sys.exit(f"found no {missing[0]}\n\n{__doc__}")
    for job in sys.argv[1:]:
        function, *arguments = job.split(":")
        globals()[function](*arguments)
