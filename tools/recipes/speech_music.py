"""`speech_music`: the default model of `segment`."""

import houghchip as hc
from houghchip.classify.base.model import Model
from houghchip.classify.data import Dataset
from tools.recipes.inputs import SPEECH_MUSIC
from tools.recipes.job import Job, Recipe
from tools.sources import public


def make(job: Job) -> Model:
    clips = job.some_clips(public.licensed(job.path(SPEECH_MUSIC), share_alike=True))
    dataset = Dataset("speech_music", tuple(clips))
    return hc.train(dataset, features="running_mfcc", seed=job.seed, jobs=1)


RECIPE = Recipe("speech_music.hcm", make, (SPEECH_MUSIC,))
