"""`hough11`: the final model of Röver (2003), regularised discriminant analysis of 11 features."""

import houghchip as hc
from houghchip.classify.base.model import Model
from houghchip.classify.data import Dataset
from tools.recipes.inputs import NOTES
from tools.recipes.job import Job, Recipe
from tools.sources import public


def make(job: Job) -> Model:
    notes = Dataset("notes", tuple(job.some_clips(public.notes(job.path(NOTES)))), "note")
    return hc.train(notes, features="hough11", classifier="rda", seed=job.seed, jobs=1)


RECIPE = Recipe("hough11.hcm", make, (NOTES,))
