"""The edge file: CSV with a row for each edge.

Five columns mean the default array. Any other adds its configuration to each row, and the edges
of a model's window add the pitch and the window, so that a file always says what made it. A
pattern is long, so only the first row has it.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from pathlib import Path
from typing import TextIO

import numpy as np

from houghchip.audio import NothingToHear, Signal
from houghchip.audio.pitch import HIGHEST_HZ, LOWEST_HZ
from houghchip.classify.base.model import Model
from houghchip.classify.base.verdict import Verdict
from houghchip.classify.classifiers.sound_model import SoundModel
from houghchip.classify.cutting.sound import Sound, SoundRecipe
from houghchip.classify.data.tables import parse_number, read_table
from houghchip.classify.features.recipe import Recipe
from houghchip.model.config import ChipConfig
from houghchip.model.edges import Edges
from houghchip.model.errors import InputError
from houghchip.model.fast import FastBackend

COLUMNS = ("phase", "seconds", "amplitude_class", "amplitude", "votes")
INTEGERS = ("phase", "amplitude_class", "votes")
ARRAY = ("centre_hz", "sample_rate", "classes", "threshold", "max_gain")
#: In a whole recording, a first edge later than this follows silence, not a slow attack.
LONGEST_ATTACK_SECONDS = 0.4
NOT_OF_ONE_ARRAY = (
    "an edge file holds the edges of one array, and this model's front end did not make it ({}). "
    "Give the audio, or a model of one array, such as --model hough11"
)


def write_edges(
    file: TextIO, pieces: Iterable[Edges], config: ChipConfig, facts: dict[str, float] | None = None
) -> int:
    """Returns the number of edges. `facts` come from `window_facts`."""
    extra_columns = _array_columns(config) | (facts or {})
    names = [*COLUMNS, *extra_columns]
    ending = "".join(f",{value!r}" for value in extra_columns.values())
    pattern = ""
    if config.pattern:
        names.append("pattern")
        ending += ","
        pattern = " ".join(map(repr, config.pattern))
    file.write(",".join(names) + "\n")

    endings = chain([f"{ending}{pattern}\n"], repeat(f"{ending}\n"))
    rate, classes = config.sample_rate, config.classes
    count = 0
    for edges in pieces:
        count += len(edges)
        file.writelines(
            f"{phase},{phase / rate:.6f},{level},{classes / (level - 0.5):.6f},{votes}{end}"
            for (phase, level, votes), end in zip(edges, endings, strict=False)
        )
    return count


def _array_columns(config: ChipConfig) -> dict[str, float]:
    """The columns that say which array made a file. The default array has none."""
    if config == ChipConfig():
        return {}
    columns = _numbers(config)
    if config.pattern:
        del columns["centre_hz"]
    if config.max_gain == 1:
        del columns["max_gain"]
    return columns


def _numbers(config: ChipConfig) -> dict[str, float]:
    return {name: getattr(config, name) for name in ARRAY}


def window_facts(sound: Sound) -> dict[str, float]:
    return {"pitch_hz": sound.pitch_hz, "window_seconds": _window(sound.recipe)}


def _window(recipe: SoundRecipe) -> float:
    return recipe.note_seconds if recipe.unit == "note" else 0.0


def of_one_array(model: Model) -> SoundModel:
    """The same model. Raises InputError unless its features need only what an edge file holds."""
    if isinstance(model, SoundModel) and all("edges" in part.reads for part in model.recipe.sets):
        return model
    raise InputError(NOT_OF_ONE_ARRAY.format(model.description))


def classify_edges(model: Model, path: Path, pitch_hz: float | None) -> Verdict:
    """Name the sound of an edge file that the model's own array made."""
    model = of_one_array(model)
    if model.recipe.denoise or model.recipe.trim:
        raise InputError(NOT_OF_ONE_ARRAY.format("it cleans the sound first"))
    return model.verdict(model.chances(StoredSound(path, model.recipe, pitch_hz)))


class StoredSound(Sound):
    """A sound of which only an edge file is left."""

    def __init__(self, path: Path, recipe: Recipe, pitch_hz: float | None = None) -> None:
        self.recipe, self.rate, self.backend = recipe, recipe.config.sample_rate, FastBackend()
        edges, facts, pattern = _read(path)
        differences = list(_differences(recipe, edges, facts, pattern)) if len(edges) else []
        if differences:
            raise InputError(
                f"this model's front end did not make these edges: {differences[0]}. Make them "
                "with `houghchip edges --model`, or give the audio"
            )
        if recipe.unit == "note" and "window_seconds" not in facts:
            edges = _first_note(edges, recipe)
        self.edges = edges
        self._given_pitch = pitch_hz or facts.get("pitch_hz")

    def _cut(self) -> Signal:
        raise InputError("an edge file holds no audio")

    def _estimate_pitch(self) -> float:
        return _pitch_of(self.edges, self.recipe.config)


def _read(path: Path) -> tuple[Edges, dict[str, float], tuple[float, ...]]:
    if not path.is_file():
        raise InputError("no such file")
    known = [*ARRAY, "pitch_hz", "window_seconds"]
    rows, facts, patterns = [], None, set()
    for line, row in read_table(path, INTEGERS).rows.items():
        try:
            numbers = [parse_number(row[name]) for name in INTEGERS]
            here = {name: parse_number(row[name]) for name in known if name in row}
            if "pattern" in row:
                patterns.add(tuple(map(parse_number, row["pattern"].split())))
        except ValueError:
            raise InputError(f"line {line} has a cell that is not a number") from None
        if not all(number.is_integer() and 0 <= number < 2**53 for number in numbers):
            raise InputError(f"line {line}: {', '.join(INTEGERS)} must be whole, and not negative")
        if facts is None:
            facts = here
        if here != facts or len(patterns - {()}) > 1:
            raise InputError(f"line {line} was made by another array than the lines above it")
        rows.append(numbers)
    edges = Edges.from_rows(sorted(rows))  # a spreadsheet may have sorted them otherwise
    if (np.diff(edges.phase) == 0).any():
        raise InputError("a phase is there twice")
    if patterns == {()}:
        raise InputError("the column pattern is empty: keep the row that has the pattern")
    return edges, facts or {}, max(patterns, default=())


def _differences(
    recipe: Recipe, edges: Edges, facts: dict[str, float], pattern: tuple[float, ...]
) -> Iterator[str]:
    """The signs that the recipe's array did not make these edges."""
    config, window = recipe.config, {"window_seconds": _window(recipe)}
    if pattern != (config.pattern or ()):
        yield "they are of another pattern"
    made = _numbers(ChipConfig()) | window | facts
    for name, wanted in (_numbers(config) | window).items():
        if not np.isclose(made[name], wanted):
            yield f"they have {name} {made[name]:g}, and the model {wanted:g}"
    classes_fit = 1 <= edges.amplitude_class.min() <= edges.amplitude_class.max() <= config.classes
    votes_fit = config.threshold <= edges.votes.min() <= edges.votes.max() <= config.span
    if not (classes_fit and votes_fit and facts.get("pitch_hz", 1) > 0):
        yield "values are out of range"


def _first_note(edges: Edges, recipe: Recipe) -> Edges:
    rate = recipe.config.sample_rate
    late = len(edges) and edges.phase[0] > LONGEST_ATTACK_SECONDS * rate
    lead_in = edges.phase[0] - rate // 100 if len(edges) else 0  # as before an onset
    start = lead_in if late else min(lead_in, 0)
    edges = edges[edges.phase < start + recipe.note_seconds * rate]
    return Edges(edges.phase - start, edges.amplitude_class, edges.votes)


def _pitch_of(edges: Edges, config: ChipConfig) -> float:
    """By the shortest of the commonest distances between early edges."""
    if not len(edges):
        raise NothingToHear("it has no edges")
    early, rate = edges[:600], config.sample_rate
    distances, amplitude = early.phase - early.phase[:, None], early.amplitude(config)
    in_range = (distances >= rate / HIGHEST_HZ) & (distances <= rate / LOWEST_HZ)
    weights = np.bincount(distances[in_range], np.outer(amplitude, amplitude)[in_range], rate // 20)
    smooth = np.convolve(weights, np.hanning(9), "same")
    peaks = 1 + np.flatnonzero((smooth[1:-1] > smooth[:-2]) & (smooth[1:-1] >= smooth[2:]))
    peaks = peaks[peaks > 1.5 * rate / HIGHEST_HZ]  # nearer ones are twins on one slope
    if not len(peaks):
        return LOWEST_HZ
    return float(rate / peaks[np.argmax(smooth[peaks] >= 0.8 * smooth[peaks].max())])
