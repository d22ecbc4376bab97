"""Every public call that takes a back end takes it by its name too."""

import inspect

import pytest

import houghchip as hc
from houghchip.model.golden_backend import GoldenBackend
from tools import reference

ONE_ARRAY = {"features": "hough11", "centre_hz": 65, "classifier": "knn", "jobs": 1}


def segment(note, tones, backend):
    options = {"features": "running_edges", "classifier": "lda", "copies": 0, "jobs": 1}
    return list(hc.segment(note, hc.train(tones, **options), backend))


def edges_in_a_block(note, tones, backend):
    with hc.open_backend(backend) as opened:
        return opened.edges(hc.ChipConfig(), hc.load(note))


#: Each takes a note, a data set and a back end, and returns what can be compared.
CALLS = {
    "open_backend": edges_in_a_block,
    "detect_edges": lambda note, _, backend: hc.detect_edges(hc.load(note), backend=backend),
    "compare": lambda note, _, backend: hc.compare(hc.load(note), backend=backend).counts,
    "Model.classify": lambda note, _, backend: hc.load_model().classify(note, backend),
    "Model.detect": lambda note, _, backend: list(hc.load_model().detect(note, backend)),
    "transcribe": lambda note, _, backend: list(hc.transcribe(note, backend)),
    "segment": segment,
    "Features": lambda note, _, backend: hc.Features(backend=backend).transform([note]).tolist(),
    "train": lambda _, tones, backend: hc.train(tones, backend=backend, **ONE_ARRAY).temperature,
    "evaluate": lambda _, tones, backend: hc.evaluate(
        tones, backend=backend, repeats=1, **ONE_ARRAY
    ).summary(),
}


def test_no_public_call_is_left_out():
    owners = [reference.entry(place) for places in reference.API.values() for place in places]
    entries = owners + [member for owner in owners for member in reference.members(owner)]
    taking_one = {
        entry.name
        for entry in entries
        for parameter in reference.parameters(entry.value)
        if parameter.name == "backend" or parameter.kind is inspect.Parameter.VAR_KEYWORD
    }
    assert taking_one == set(CALLS)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_the_named_back_end_runs(call, demo_notes, tones, monkeypatch):
    expected = call(demo_notes[0], tones, "fast")
    made = []
    monkeypatch.setattr(GoldenBackend, "__init__", lambda self: made.append(self))
    assert call(demo_notes[0], tones, "golden") == expected
    assert expected and made


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize(("name", "cause"), [("quick", "no back end 'quick'"), ("board", "port")])
def test_a_name_that_cannot_work_is_refused(call, demo_notes, tones, name, cause):
    with pytest.raises(ValueError, match=cause):
        call(demo_notes[0], tones, name)
