import shutil

import pytest

import houghchip as hc
from houghchip.audio.pitch import estimate_pitch
from tools.sources import public
from tools.sources.soundfont import FONT, render


@pytest.mark.skipif(
    not (shutil.which("fluidsynth") and FONT.exists()),
    reason="needs fluidsynth and a font",
)
def test_rendered_notes_have_their_pitch(tmp_path):
    notes = list(render(FONT, {"clarinet": (71, range(55, 76, 10))}, "font", tmp_path))
    pitches = [estimate_pitch(hc.Recording(n.path).signal(44100), 44100)[0] for n in notes]
    assert pitches == pytest.approx([196, 349.2, 622.3], rel=0.02)


def test_its_notes_are_free_for_any_use_and_hold_no_demo_note(data_dir, demo_notes):
    notes = public.notes(data_dir / "notes")
    assert len(notes) == 1902 - len(demo_notes)
    trained = {hc.Recording(c.path).fingerprint() for c in notes if c.source == "fluidr3"}
    assert not trained & {hc.Recording(path).fingerprint() for path in demo_notes}
    for licence in "CC-BY-NC-3.0", "CC-BY-SA-3.0", "CC-BY-3.0 (source clip: CC-Sampling+)", "":
        assert not public.ANY_USE.match(licence)
