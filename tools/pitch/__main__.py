"""Rebuilds the shipped recogniser `pitch`: `python -m tools.pitch DATA`."""

import sys
import tempfile
from pathlib import Path

from houghchip.classify.modelfile.files import SHIPPED, SUFFIX
from tools.pitch.training import Examples, as_model, learn

with tempfile.TemporaryDirectory() as scratch:
    examples = Examples.made(Path(sys.argv[1]), Path(scratch))
as_model(learn(examples), examples).save(SHIPPED / f"pitch{SUFFIX}")
