"""`sounds`: the ten everyday sounds of ESC-10."""

from houghchip.classify.base.model import Model
from tools.recipes import for_chip
from tools.recipes.inputs import ESC10
from tools.recipes.job import Job, Recipe
from tools.sources import public


def make(job: Job) -> Model:
    clips = public.licensed(job.path(ESC10))
    words = for_chip.single_words(job)
    return for_chip.recogniser(job, clips, "clip", copies=8, steps=5000, background=words)


RECIPE = Recipe("sounds.hcm", make, (ESC10, *for_chip.INPUTS, *for_chip.SINGLE_WORDS))
