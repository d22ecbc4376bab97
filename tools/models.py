"""Rebuilds shipped models: `python -m tools.models DATA NAME...`, which `make help` lists."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import houghchip as hc
from houghchip.classify.base.model import Model
from houghchip.classify.data import Dataset
from houghchip.classify.modelfile.files import SHIPPED, SUFFIX
from tools import shipping


def rebuild(name: str, data: Path, scratch: Path) -> Model:
    def recogniser(clips: Dataset, **options: Any) -> Model:
        model = hc.train(clips, for_chip=True, rooms=shipping.rooms(data), jobs=1, **options)
        notice = (SHIPPED / f"{name}.NOTICE").read_text(encoding="utf-8")
        return replace(model, about=model.about | {"notice": f"{notice}\n{model.about['notice']}"})

    voices = shipping.voices(data)
    match name:
        case "instruments":
            notes = shipping.instruments(data, scratch)
            # Most of these alarms are chainsaws, babies and song. In speech it has far fewer.
            options = {"copies": 6, "false_alarms": 6, "settings": {"steps": 8000}}
            return recogniser(notes, background=voices, **options)
        case "words":
            return recogniser(shipping.words(data), copies=2)
        case "sounds":
            sounds = shipping.sounds(data)
            return recogniser(sounds, background=voices, copies=8, settings={"steps": 5000})
        case "hough11":
            notes = Dataset("notes", tuple(shipping.licensed_notes(data)), "note")
            return hc.train(notes, features="hough11", classifier="rda", jobs=1)
        case "speech_music":
            clips = shipping.licensed(
                hc.open_dataset(data / "speech_music").clips, share_alike=True
            )
            return hc.train(Dataset(name, tuple(clips)), features="running_mfcc", jobs=1)
    raise SystemExit(f"there is no shipped model {name!r}")


if __name__ == "__main__":
    for name in sys.argv[2:]:
        with tempfile.TemporaryDirectory() as scratch:
            rebuild(name, Path(sys.argv[1]), Path(scratch)).save(SHIPPED / f"{name}{SUFFIX}")
