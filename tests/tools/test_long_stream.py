from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from click.testing import CliRunner

from houghchip.hw.recogniser.vectors import USUAL_NETWORK, tiny_recogniser
from houghchip.model.recogniser import FRONT_END
from houghchip.sim.rtl import backend
from tools import long_stream


def test_the_long_stream_passes_and_fails(demo_notes, monkeypatch):
    recogniser, folder = tiny_recogniser(FRONT_END, USUAL_NETWORK), demo_notes[0].parent
    monkeypatch.setattr(long_stream, "load_model", lambda _: SimpleNamespace(recogniser=recogniser))
    assert len(np.concatenate(list(long_stream.end_to_end([folder], 44100, 99_000)))) == 99_000
    words = ["any", str(folder), "--minutes", "0.03"]
    result = CliRunner().invoke(long_stream.command, words)
    assert (result.exit_code, "37 steps and" in result.stdout) == (0, True)

    other = backend.to_image(replace(recogniser, rule=replace(recogniser.rule, attack=2)))
    monkeypatch.setattr(backend, "to_image", lambda _: other)
    result = CliRunner().invoke(long_stream.command, words)
    assert (result.exit_code, "DIFFERENT, first in the spans" in result.stdout) == (1, True)
