"""The study of speech and music, on streams joined from the clips."""

from houghchip.classify.classifiers.method import Method
from houghchip.classify.evaluation.streams import StreamScores, score_streams
from houghchip.classify.segment.trainer import SegmenterTrainer
from houghchip.classify.studies.plan import Plan
from houghchip.model.errors import InputError

FEATURES = "smv6", "running_mfcc", "running_edges"

#: By features and classifier.
StreamStudy = dict[tuple[str, str], StreamScores]


def is_of_streams(plan: Plan) -> bool:
    experiment = plan.experiment
    if experiment.options.features or experiment.recipe.cut == "note":
        return experiment.recipe.cut == "frames"
    return {clip.label.lower() for clip in experiment.dataset.clips} == {"speech", "music"}


def study_streams(plan: Plan) -> StreamStudy:
    if plan.repeats:
        raise InputError("--repeats has no effect on streams, in which every clip is tested once")
    experiment, results = plan.experiment, {}
    for recipe in plan.recipes(*FEATURES):
        (table,) = experiment.tables([recipe], augmented=True)
        for name in plan.classifiers or ["svm"]:
            method = Method(name, tune=plan.full, seed=experiment.options.seed)
            results[recipe.name, name] = score_streams(
                SegmenterTrainer([table], method),
                experiment.split,
                experiment.backend,
                experiment.workers,
            )
    return results
