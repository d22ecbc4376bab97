"""Chooses the public recordings that shipped models may hear, and those that are kept to test them.

Each function takes the folder of one data set.
"""

import re
from importlib.resources import files
from pathlib import Path

from houghchip.classify.data import Clip, open_dataset
from houghchip.classify.data.folders import audio_files
from houghchip.classify.data.tables import read_table
from houghchip.model.errors import InputError

ANY_USE = re.compile(r"CC0|MIT|[Pp]ublic domain|CC-BY-[34]\.0(?!.*Sampling)|.*without restrictions")
#: Also free for any use, but a model that hears it is offered under the same terms.
SHARE_ALIKE = re.compile(r"CC-BY-SA-[34]\.0")
ESC10_LABELS = (
    "chainsaw",
    "clock_tick",
    "crackling_fire",
    "crying_baby",
    "dog",
    "helicopter",
    "rain",
    "rooster",
    "sea_waves",
    "sneezing",
)


def licensed(folder: Path, *, share_alike: bool = False) -> list[Clip]:
    """Return the clips that are free for any use."""
    allowed = [ANY_USE, SHARE_ALIKE] if share_alike else [ANY_USE]
    clips = open_dataset(folder).clips
    return [x for x in clips if any(terms.match(x.details["licence"]) for terms in allowed)]


def notes(folder: Path) -> list[Clip]:
    """Return the notes that are free for any use, without those of the demo."""
    demo = open_dataset(str(files("houghchip") / "demo")).clips
    origins = {f"debian:fluid-soundfont-gm:{clip.details['sample']}" for clip in demo}
    every = licensed(folder)
    kept = [clip for clip in every if clip.details["origin"] not in origins]
    if len(every) - len(kept) != len(demo):
        raise InputError("the demo notes were not all found, so they cannot be left out")
    return kept


def words(folder: Path) -> list[Clip]:
    """Return the fold `train` of Speech Commands. Its fold `test` scores the shipped model."""
    return [clip for clip in open_dataset(folder).clips if clip.fold == "train"]


def speakers(folder: Path, *, heard: bool = True) -> list[Path]:
    """Return the readers whose voices training turns into song, or else each fifth one."""
    every = sorted(audio_files(folder))
    unheard = every[::5]
    return [path for path in every if path not in unheard] if heard else unheard


def rooms(folder: Path, *, heard: bool = True) -> list[Path]:
    """Return the impulse responses of the places that training hears, or else of each third."""
    rows = read_table(folder / "rooms.csv", ["path", "group"]).rows.values()
    unheard = sorted({row["group"] for row in rows})[::3]
    if heard:
        return [folder / row["path"] for row in rows if row["group"] not in unheard]
    return [folder / row["path"] for row in rows if row["group"] in unheard]
