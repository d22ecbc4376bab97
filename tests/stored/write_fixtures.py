"""Adds the fixtures that today's format version lacks: `make fixtures`.

A fixture that is there is never written again.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import soundfile

import houghchip
from houghchip.classify import classifiers, features
from houghchip.classify.modelfile.files import VERSION

DEMO = Path(houghchip.__file__).with_name("demo")
TRAINED = ("flute", "piano", "saxophone")
JUDGED = ("flute.flac", "elecguitar.flac", "violin-viola.flac")

#: Between them, every feature set and every kind of object that a model file can hold. Nothing
#: trains the triggered recogniser of `chip.hcm` any more.
MODELS = {
    "rda": "--features hough11 --centre-hz 65 --classifier rda --select 4",
    "svm": "--features mfcc275 --copies 0 --classifier svm --pca 2",
    "knn": "--features hough62 --centre-hz 65 --classifier knn --select 3",
    "poisson": "--features occupancy --centre-hz 65 --classifier poisson",
    "forest": "--features spectral187 --unit clip --classifier forest --set trees=5",
    "lvq": "--features bank --unit clip --classifier lvq",
    "net": "--features hough11 --centre-hz 65 --classifier net --set layers=4",
    "recogniser": "--for-chip --set width=8 --set steps=300 --copies 2",
    "frames": "--features smv6+running_mfcc+running_edges --copies 0 --classifier lda",
}
EDGE_FILES = {"plain.csv": "--centre-hz 65", "window.csv": "--model rda.hcm"}


def uncovered(folder):
    """The name and options of a model for each predictor or feature version that none here has."""
    models = list(map(houghchip.load_model, folder.glob("*.hcm")))
    models = [model for model in models if not model.is_for_chip]
    predictors = {type(model.pipeline.predictor) for model in models}
    versions = {pair for model in models for pair in model.recipe.versions.items()}
    for name in classifiers.MODULES:
        if (kind := classifiers.classifier(name)).predictor not in predictors:
            yield name, f"--features {kind.raw_features or 'bank'} --copies 0 --classifier {name}"
    for name in features.MODULES:
        if (name, (part := features.feature_set(name)).version) not in versions:
            array = " --centre-hz 65" * ("edges" in part.reads)
            yield f"{name}-{part.version}", f"--features {name} --copies 0 --classifier lda{array}"


def write(folder):
    def run(*words):
        command = [sys.executable, "-m", "houghchip", *words]
        return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout

    def verdicts(model, *files):
        lines = run("classify", "--json", "--model", model, *files).splitlines()
        return [{**v, "model": model, "path": Path(v["path"]).name} for v in map(json.loads, lines)]

    def wanted():
        yield from ((n, words) for n, words in MODELS.items() if not (folder / f"{n}.hcm").exists())
        yield from uncovered(folder)

    folder.mkdir(exist_ok=True)
    expected = []
    with tempfile.TemporaryDirectory() as notes:
        for label in TRAINED:
            Path(notes, label).mkdir()
            for rate in range(36_000, 52_000, 2000):
                note = houghchip.load(DEMO / f"{label}.flac", rate)
                soundfile.write(f"{notes}/{label}/{rate}.wav", note, 44100)  # so, transposed
        for name, options in wanted():
            if name == "frames":  # only two classes get a rule
                for path in Path(notes, TRAINED[-1]).iterdir():
                    path.rename(Path(notes, TRAINED[0], f"other{path.name}"))
                Path(notes, TRAINED[-1]).rmdir()
            run("train", notes, *options.split(), "--jobs", "1", "-o", f"{name}.hcm")
            expected += verdicts(f"{name}.hcm", *(DEMO / note for note in JUDGED))
    for name, options in EDGE_FILES.items():
        if not (folder / name).exists():
            (folder / name).write_bytes(run("edges", DEMO / "xylophone.flac", *options.split()))
            expected += verdicts("rda.hcm", name)
    with (folder / "expected.jsonl").open("a") as file:
        file.writelines(json.dumps(verdict) + "\n" for verdict in expected)


if __name__ == "__main__":
    write(Path(__file__).with_name(f"version-{VERSION}").absolute())
