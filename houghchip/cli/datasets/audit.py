import json
import sys
from pathlib import Path
from typing import Any

import click

from houghchip.classify.data.manifest import write_manifest
from houghchip.classify.data.splits import DESCRIPTIONS
from houghchip.classify.data.tables import write_rows
from houghchip.classify.evaluation.audit import RULES, Audit, Criteria, audit
from houghchip.classify.evaluation.experiment import Experiment
from houghchip.cli.datasets.options import JSON, METHOD, dataset_command
from houghchip.cli.outputs import MANIFEST_FILE

COLUMNS = (
    *("path", "label", "finding", "dropped"),
    *("own_probability", "other", "other_probability", "note"),
)


@dataset_command(*METHOD, features="mfcc275+spectral187")
@click.option(
    "--split",
    type=click.Choice(list(DESCRIPTIONS)),
    help="What is held out.  [default: the data's folds, else groups, else random]",
)
@click.option(
    "--rule",
    type=click.Choice(RULES),
    default=Criteria.rule,
    show_default=True,
    help="What marks a clip: its own label is unlikely, another is likely, or it is named wrong.",
)
@click.option(
    "--cutoff",
    type=float,
    help="The probability at which the rule acts.  [default: own 0.06, other 0.6]",
)
@click.option(
    "--unclear",
    type=float,
    default=Criteria.unclear,
    show_default=True,
    help="A clip is unclear if no label reaches this.",
)
@click.option("--drop-unclear", is_flag=True, help="Leave unclear clips out too.")
@click.option("-o", "--output", type=MANIFEST_FILE, help="Write the cleaned manifest here.")
@JSON
def command(
    experiment: Experiment,
    rule: str,
    cutoff: float | None,
    unclear: float,
    drop_unclear: bool,
    output: Path | None,
    as_json: bool,
) -> None:
    """Rank the probably mislabelled and the unclear clips of DATASET, and list duplicates, as CSV.

    No recording is moved, changed or deleted.
    """
    criteria = Criteria(rule, cutoff, unclear, drop_unclear)
    method = experiment.options.method(experiment.recipe)
    (table,) = experiment.tables([experiment.recipe])
    result = audit(table, method, criteria, experiment.options.split, experiment.workers)
    rows, summary = _rows(result), result.summary()
    if as_json:
        findings = [dict(zip(COLUMNS, row, strict=True)) for row in rows]
        click.echo(json.dumps(summary | {"findings": findings}))
    else:
        write_rows(sys.stdout, COLUMNS, rows)
        click.echo(_describe(summary), err=True)
    if output:
        write_manifest(output, result.cleaned)


def _rows(result: Audit) -> list[tuple[object, ...]]:
    return [
        (
            result.table.clips[clip].name,
            result.table.clips[clip].label,
            *(round(fact, 4) if isinstance(fact, float) else fact for fact in facts),
        )
        for clip, *facts in result.findings
    ]


def _describe(summary: dict[str, Any]) -> str:
    return (
        "Of {n} clips, {mislabelled} are probably mislabelled, {unclear} unclear, {duplicate} "
        "duplicates and {unchecked} unchecked ({skipped} skipped). Cleaning (-o) keeps {kept}.\n"
        "Accuracy of {features} with {classifier} on unfiltered test clips ({split} split): "
        "{accuracy_before:.1%}, and {accuracy_after:.1%} after cleaning each training set."
    ).format_map(summary)
