"""Runs recipes, and records in each file how it was made."""

import json
import subprocess
import time
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import houghchip as hc
from houghchip import store
from houghchip.classify.base.model import Model
from houghchip.classify.training.pretrained import PROVENANCE
from tools.recipes.job import ROOT, Job, Places, Product, Recipe, code_hash

#: The folders whose code can change what a recipe makes.
CODE = ("classify", "model", "houghchip/audio", "tools/recipes", "tools/sources")


def rebuild(recipes: Sequence[Recipe], places: Places, size: float) -> Iterator[str]:
    """Make each file that is not up to date, and yield a line about each."""
    for recipe in recipes:
        for wanted in recipe.inputs:
            if wanted.origin != "rebuilt":
                places.find(wanted)  # what is missing shows before the long work
    code = _code_hash()
    commit = _commit()
    for recipe in recipes:
        job = Job(recipe, places, size)
        path = places.output / recipe.file
        provenance = {
            "recipe": f"tools/recipes/{recipe.name}.py",
            "seed": recipe.seed,
            "size": size,
            "code_sha256": code,
            "data_sha256": job.hash_of(recipe.inputs),
        }
        # A commit that changes none of that, such as the one that adds the file, makes it no older.
        if provenance.items() <= provenance_of(path).items():
            yield f"{recipe.file} is up to date"
            continue
        started = time.monotonic()
        _save(recipe.make(job), provenance | {"commit": commit}, path)
        yield f"{recipe.file} was made in {time.monotonic() - started:.0f} s"


def provenance_of(path: Path) -> dict[str, Any]:
    """Return how a file was made, or nothing if it is missing or does not say."""
    if not path.exists():
        return {}
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            return dict(json.loads(str(arrays.get(PROVENANCE, "{}"))))
    return dict(hc.load_model(path).about.get(PROVENANCE, {}))


def _save(product: Product, provenance: dict[str, Any], path: Path) -> None:
    if isinstance(product, Model):
        replace(product, about=product.about | {PROVENANCE: provenance}).save(path)
        return
    arrays = {**product, PROVENANCE: np.array(json.dumps(provenance))}
    # LZMA takes a tenth less room than the deflate of `np.savez_compressed`.
    with (
        store.atomic_path(path) as partial,
        zipfile.ZipFile(partial, "w", zipfile.ZIP_LZMA) as file,
    ):
        for name, array in arrays.items():
            with file.open(f"{name}.npy", "w") as member:
                np.save(member, array)


def _code_hash() -> str:
    files = (path for folder in CODE for path in (ROOT / folder).rglob("*"))
    return code_hash([path for path in files if path.suffix in (".py", ".c", ".h")])


def _commit() -> str:
    """Return the commit of the code, with a mark if the code has changed since."""

    def git(*words: str) -> str:
        return subprocess.check_output(["git", *words], cwd=ROOT, text=True).strip()

    changes = git("status", "--porcelain", "--", *CODE, ":!classify/shipped")
    return git("rev-parse", "HEAD") + ("-dirty" if changes else "")
