import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile


@pytest.fixture(scope="session")
def workspace(tmp_path_factory, demo_notes):
    """The files of format 2, the demo notes, and `solo.wav`, which has 0.3 s before each note."""
    folder = tmp_path_factory.mktemp("stored")
    shutil.copytree(Path(__file__).with_name("version-2"), folder, dirs_exist_ok=True)
    pieces = []
    for note in demo_notes:
        shutil.copy(note, folder)
        pieces += [np.zeros(13230, np.int16), soundfile.read(note, dtype="int16")[0]]
    soundfile.write(folder / "solo.wav", np.concatenate(pieces), 44100)
    return folder
