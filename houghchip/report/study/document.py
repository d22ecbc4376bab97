"""A report: one self-contained HTML page, with each of its tables as CSV."""

import base64
import io
import math
import platform
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from statistics import fmean
from typing import Any
from urllib.parse import unquote

import jinja2
import numpy as np
from matplotlib.figure import Figure

from houghchip import store
from houghchip.classify.data.tables import save_rows
from houghchip.classify.evaluation.experiment import Experiment
from houghchip.classify.evaluation.scores import SKIPPED, FeatureEvaluation
from houghchip.classify.features.table import FeatureTable
from houghchip.report.plots import heat_map, panels, render

PAGE = "report.html"
TITLE = "houghchip study: "
PACKAGES = ("houghchip", "numpy", "scipy", "scikit-learn", "librosa", "soundfile", "av", "soxr")
WRONG_FILES_SHOWN = 20


@dataclass
class Report:
    """All text is escaped, so labels and file names may be passed as they are."""

    subject: str
    blocks: list[dict[str, Any]] = field(default_factory=list)

    def section(self, title: str) -> None:
        self.blocks.append({"kind": "section", "text": title})

    def text(self, text: str) -> None:
        self.blocks.append({"kind": "text", "text": text})

    def table(
        self,
        name: str,
        caption: str,
        header: Sequence[str],
        rows: Iterable[Sequence[object]],
        *,
        digits: int = 1,
        shown: bool = True,
    ) -> None:
        """Saved as `name`.csv. One that is not `shown` stands behind a figure, and is linked."""
        body = [[None if isinstance(c, float) and math.isnan(c) else c for c in r] for r in rows]
        table = {"name": name, "text": caption, "header": header, "rows": body, "digits": digits}
        self.blocks.append({"kind": "table" if shown else "data", **table})

    def figure(self, figure: Figure, caption: str) -> None:
        render(figure, svg := io.BytesIO(), "svg")
        image = base64.b64encode(svg.getvalue()).decode()
        self.blocks.append({"kind": "figure", "text": caption, "image": image})

    def save(self, folder: Path) -> Path:
        """Replaces an earlier report in `folder`. Raises InputError if it holds anything else."""
        outdated = set(earlier_tables(folder))
        source = Path(__file__).with_name("report.jinja").read_text(encoding="utf-8")
        template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
        page = template.render(title=TITLE + self.subject, blocks=self.blocks)
        with store.all_or_nothing():
            # The page comes first: it is what marks the tables as a report's.
            store.write(folder / PAGE, page)
            for block in self.blocks:
                if "rows" in block:
                    table = folder / f"{block['name']}.csv"
                    rounded = (
                        [round(c, 4) if isinstance(c, float) else c for c in row]
                        for row in block["rows"]
                    )
                    save_rows(table, block["header"], rounded)
                    outdated.discard(table)
        for table in outdated:
            table.unlink()
        return folder / PAGE


def earlier_tables(folder: Path) -> list[Path]:
    """The tables that a report in `folder` links to. Raises InputError if it has other files."""
    page, own = folder / PAGE, set()
    if page.is_file() and f"<title>{TITLE}" in (text := page.read_text("utf-8", "replace")):
        own = {PAGE, *map(unquote, re.findall(r'href="([^"]+\.csv)"', text))}
    files = sorted(p for p in folder.glob("*") if p.is_file() and not p.name.startswith("."))
    for path in files:
        store.require_replaceable(path, "part of a report", lambda found: found.name in own)
    return [path for path in files if path.name in own and path != page]


# The sections that several reports share.


def add_confusion(report: Report, best: FeatureEvaluation) -> None:
    labels, confusion = best.table.labels, best.confusion
    tested = confusion.any(axis=1)
    figure, (axes,) = panels(height=min(2.2 + 0.24 * len(labels), 11))
    percent = 100 * confusion[tested] / confusion[tested].sum(axis=1, keepdims=True)
    heat_map(axes, percent, [*labels, "(skipped)"], np.array(labels)[tested].tolist())
    axes.set(xlabel="Named as", ylabel="True class")
    caption = f"What {best.name} calls each class under the {best.split} split, in percent."
    report.figure(figure, caption)


def add_files(
    report: Report, evaluations: Sequence[FeatureEvaluation], tables: Iterable[FeatureTable]
) -> None:
    """The files that `evaluations` named wrongly, and those that `tables` have no features of."""
    table = evaluations[0].table
    guesses: dict[int, list[tuple[str, float]]] = defaultdict(list)
    for outcome in (outcome for one in evaluations for outcome in one.outcomes):
        for index, guess, chances in zip(
            outcome.clips.tolist(), outcome.predicted, outcome.probabilities, strict=True
        ):
            if guess != SKIPPED:
                guesses[index].append((table.labels[guess], 100 * chances[guess]))
    rows = []
    for index, tests in guesses.items():
        clip = table.clips[index]
        if wrong := Counter(label for label, _ in tests if label != clip.label):
            ((named, _),) = wrong.most_common(1)
            percent = fmean(chance for label, chance in tests if label == named)
            rows.append((clip.name, clip.label, named, percent, wrong.total(), len(tests)))
    rows.sort(key=lambda row: (-row[4] / (row[5] + 2), -row[3]))  # one miss in one is little proof

    report.section("Files")
    header = ["File", "Label", "Named as", "Probability, %", "Wrong", "Tests"]
    whose = evaluations[0].name if len(evaluations) == 1 else "all classifiers and folds"
    caption = (
        f"The commonest and surest mistakes of {whose}. The audit command looks into their labels."
    )
    report.table("worst-files", caption, header, rows[:WRONG_FILES_SHOWN])
    report.table("wrong-files", f"All {len(rows)} wrong files:", header, rows, shown=False)
    skipped = dict.fromkeys(
        (table.recipe.name, table.clips[index].name, reason)
        for table in tables
        for index, reason in table.skipped_files.items()
    )
    header = ["features", "file", "reason"]
    report.table("skipped", "The skipped files, and why:", header, skipped, shown=False)


def add_provenance(report: Report, experiment: Experiment, command: str) -> None:
    clips = experiment.dataset.clips
    digest_of = cache(store.file_digest)  # of a long recording once, and not for each stretch
    contents = [(c.label, c.start, c.end, digest_of(c.path)) for c in clips if c.path.is_file()]
    recipe = {
        name: value
        for name, value in vars(experiment.recipe).items()
        if name != "features" and isinstance(value, str | float | int)
    }
    facts = {
        "command": command,
        "seed": experiment.options.seed,
        "files": len(clips),
        "SHA-256 of labels and files": store.digest(contents)[:32],
        "back end": experiment.backend.name,
        **asdict(experiment.recipe.config),
        **recipe,
        "Python": platform.python_version(),
        **{package: version(package) for package in PACKAGES},
    }
    report.section("Reproducing this")
    rows = [(name, str(value)) for name, value in facts.items()]
    report.table("provenance", "Seed, configuration and versions.", ["Name", "Value"], rows)
