"""Trains a shipped recogniser as `houghchip train --for-chip` does, on the rebuilt pretraining."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from houghchip.classify.base.model import Model
from houghchip.classify.base.trainer import train
from houghchip.classify.data import Clip, open_dataset
from houghchip.classify.data.clips import Unit
from houghchip.classify.data.splits import default_split
from houghchip.classify.modelfile.files import SHIPPED
from houghchip.classify.training.pretrained import Pretrained
from houghchip.classify.training.settings import Request
from houghchip.classify.training.surroundings import Surroundings
from houghchip.classify.training.trainer import RecogniserTrainer
from houghchip.hw.board.boardfile import BOARDS
from houghchip.model.recogniser.capacity import Capacity
from houghchip.workers import Workers
from tools.recipes.inputs import BACKGROUND, KINDS, ROOMS, START, WAKE_WORDS, WORDS
from tools.recipes.job import Job
from tools.sources import public

#: What `recogniser` reads, and what `single_words` does.
INPUTS = (ROOMS, BACKGROUND, START, KINDS)
SINGLE_WORDS = (WORDS, WAKE_WORDS)


def recogniser(
    job: Job,
    clips: Sequence[Clip],
    unit: Unit,
    *,
    copies: int,
    steps: int,
    background: Sequence[Path] = (),
) -> Model:
    """Train a model that fits every board, in real rooms, and give it its notice."""
    clips = [replace(clip, fold=None, training_only=False) for clip in job.some_clips(clips)]
    capacity = Capacity.least(board.capacity for board in BOARDS.values() if board.capacity)
    request = Request(unit, capacity, steps=job.scaled(steps), copies=copies, seed=job.seed)
    surroundings = Surroundings.of(job.some(background), public.rooms(job.path(ROOMS)))
    pretrained = Pretrained(job.places.output)
    trainer = RecogniserTrainer.listening_to(clips, request, surroundings, Workers(1), pretrained)
    model = train(trainer, default_split(clips), kept_for_testing=0)
    notices = f"{notice(job)}\n{model.about['notice']}"
    return replace(model, about=model.about | {"notice": notices})


def notice(job: Job) -> str:
    """The credits of the recipe's own data."""
    return (SHIPPED / f"{job.recipe.name}.NOTICE").read_text(encoding="utf-8")


def single_words(job: Job) -> list[Path]:
    """Words and calls between pauses, which are more like a note or a bark than read speech is."""
    clips = [*public.words(job.path(WORDS))[::8], *open_dataset(job.path(WAKE_WORDS)).clips]
    return [clip.path for clip in clips]
