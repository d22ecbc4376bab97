"""What a recipe is, and what it is given to work with."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

from houghchip import store
from houghchip.classify.base.model import Model
from houghchip.classify.data import Clip
from houghchip.classify.training.frames import RATE
from houghchip.model.errors import InputError

T = TypeVar("T")

ROOT = Path(__file__).parents[2]
#: All the code that can change the sound that is kept between runs.
FILLING_CODE = ("tools/recipes/recordings.py", "tools/sources/*.py", "houghchip/audio/*.py")
FEWEST_OF_A_CLASS = 6  # in a trial, so that training can still hold some out


class Input(NamedTuple):
    """A file or a folder that a recipe reads."""

    #: Among the data sets, in a Debian package, on the model hub, or made by another recipe.
    origin: Literal["data", "debian", "hub", "rebuilt"]
    path: str
    #: The Debian package, or the model on the hub.
    package: str = ""


class Places(NamedTuple):
    data: Path
    output: Path
    #: For sound that takes long to make, and is kept between runs.
    work: Path

    def find(self, wanted: Input) -> Path:
        """Return the path of an input. If it is missing, an InputError says how to get it."""
        match wanted.origin:
            case "hub":
                return Path(hf_hub_download(wanted.package, wanted.path))
            case "data":
                path, advice = self.data / wanted.path, "docs/rebuilding.md lists the data sets"
            case "debian":
                path, advice = Path(wanted.path), f"apt install {wanted.package}"
            case "rebuilt":
                path, advice = self.output / wanted.path, "run its recipe first"
        if not path.exists():
            raise InputError(f"{path} is missing: {advice}")
        return path


#: What a recipe makes: a model, or the arrays of an .npz file.
Product = Model | Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Recipe:
    #: Within the folder of shipped files.
    file: str
    make: Callable[["Job"], Product]
    inputs: tuple[Input, ...]
    seed: int = 0

    @property
    def name(self) -> str:
        return Path(self.file).stem


@dataclass(frozen=True)
class Job:
    """One run of a recipe."""

    recipe: Recipe
    places: Places
    #: 1 for a shipped file, and a small share for a trial.
    size: float = 1

    @property
    def seed(self) -> int:
        return self.recipe.seed

    def path(self, wanted: Input) -> Path:
        """Return the path of an input. The recipe must list it, or its hash would be left out."""
        if wanted not in self.recipe.inputs:
            raise LookupError(f"the recipe {self.recipe.name} does not list {wanted.path}")
        return self.places.find(wanted)

    def scaled(self, count: float) -> int:
        """Return a number of steps or scenes, which is smaller in a trial."""
        return math.ceil(count * self.size)

    def some(self, items: Sequence[T], fewest: int = 1) -> list[T]:
        """Return all the items or, in a trial, an even sample of them."""
        count = min(max(self.scaled(len(items)), fewest), len(items))
        return [items[number * len(items) // count] for number in range(count)]

    def some_clips(self, clips: Sequence[Clip]) -> list[Clip]:
        """Return all the clips or, in a trial, some of each class."""
        by_label = defaultdict(list)
        for clip in clips:
            by_label[clip.label].append(clip)
        return [clip for own in by_label.values() for clip in self.some(own, FEWEST_OF_A_CLASS)]

    def hash_of(self, inputs: Sequence[Input]) -> str:
        return store.digest([(x.path, _content_hash(self.path(x))) for x in sorted(set(inputs))])

    def folder(self, name: str, inputs: Sequence[Input], fill: Callable[[Path], object]) -> Path:
        """Return a folder that `fill` has filled from `inputs`, in this run or an earlier one."""
        code = code_hash([path for pattern in FILLING_CODE for path in ROOT.glob(pattern)])
        key = store.digest(self.hash_of(inputs), self.size, self.seed, RATE, code)
        folder = self.places.work / f"{name}-{key[:12]}"
        finished = folder / ".finished"
        if not finished.exists():
            folder.mkdir(parents=True, exist_ok=True)
            fill(folder)
            finished.touch()
        return folder


def code_hash(files: Sequence[Path]) -> str:
    return store.digest(sorted(map(store.file_digest, files)))


def _content_hash(path: Path) -> str:
    return _folder_hash(path) if path.is_dir() else store.file_digest(path)


@cache
def _folder_hash(folder: Path) -> str:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return store.digest([(x.relative_to(folder).as_posix(), store.file_digest(x)) for x in files])
