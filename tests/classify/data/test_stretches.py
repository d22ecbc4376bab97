"""Clips that are stretches of a recording, by a manifest or by a label track."""

import numpy as np
import pytest

import houghchip as hc
from houghchip.audio import Recording
from houghchip.classify.data import open_dataset
from houghchip.classify.data.manifest import write_manifest
from houghchip.model.errors import InputError

TRACK = "0.500000\t1.000000\tdög\n1.250000\t2.000000\tcat\n"
SPANS = [("dög", 0.5, 1), ("cat", 1.25, 2)]


@pytest.fixture
def talk(save):
    return save("talk.wav", np.random.default_rng(0).uniform(-0.5, 0.5, 3 * 44100))


def spans(location):
    return [(clip.label, clip.start, clip.end) for clip in open_dataset(location).clips]


@pytest.mark.parametrize(
    "text",
    [
        "path,label,start,end\ntalk.wav,dög,0.5,1\ntalk.wav,cat,1.25,2",
        "File;Class;Start (s);End (s)\ntalk.wav;dög;0,5;1\ntalk.wav;cat;1,25;2,0",
        "path,label,start_time,end_time\ntalk.wav,dög,0:00.5,0:01\ntalk.wav,cat,0:00:01.25,2",
        "path,label,onset,offset\ntalk.wav,dög,.5,1\ntalk.wav,cat,1.25,2",
        "path,label,start,duration\ntalk.wav,dög,0.5,0.5\ntalk.wav,cat,1.25,0.75",
    ],
)
def test_a_manifests_times_are_the_clips(talk, tmp_path, text):
    (tmp_path / "manifest.csv").write_text(text)
    assert spans(tmp_path) == SPANS
    clips, whole = open_dataset(tmp_path).clips, Recording(talk).signal(44100)
    assert np.array_equal(clips[1].open().signal(44100), whole[55125:88200])
    write_manifest(tmp_path / "copy.csv", clips)
    assert open_dataset(tmp_path / "copy.csv").clips == clips


@pytest.mark.parametrize(
    "text",
    [TRACK, "\ufeff" + TRACK.replace("\n", "\r\n"), TRACK.replace(".", ","), TRACK + "\\\t1\t9\n"],
)
def test_a_label_track_gives_the_clips(talk, tmp_path, text):
    (tmp_path / "talk.txt").write_text(text)
    assert spans(tmp_path) == SPANS and open_dataset(tmp_path).tables == (tmp_path / "talk.txt",)
    (tmp_path / "manifest.csv").write_text("path,label\ntalk.wav,pets")
    assert spans(tmp_path) == SPANS


def test_a_span_without_text_has_the_class_of_its_folder(tmp_path, save, caplog):
    for name, text in {"dog/1": "1\t2\t\n3\t4\n", "dog/2": "1 dog barks"}.items():
        save(f"{name}.wav", np.zeros(9)).with_suffix(".txt").write_text(text)
    assert spans(tmp_path) == [("dog", 1, 2), ("dog", 3, 4), ("dog", None, None)]
    assert "1 files are not audio, and are left out: dog/2.txt" in caplog.text


def test_long_recordings_come_with_their_spans(talk, tmp_path, save, caplog):
    (tmp_path / "talk.txt").write_text("".join(reversed(TRACK.splitlines(True))))
    (quiet := save("quiet.wav", np.zeros(9))).with_suffix(".txt").touch()
    save("unlabelled.wav", np.zeros(9))
    found = open_dataset(tmp_path).stretches()
    assert {path: [(c.label, c.start, c.end) for c in clips] for path, clips in found.items()} == {
        talk: SPANS,
        quiet: [("unsure", 0, None)],
    }
    assert "left out: unlabelled.wav" in caplog.text and "quiet" not in caplog.text


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("talk.txt", TRACK + "2.5\t2.4\tdög\n", "line 3: .* later end"),
        ("talk.txt", "My labels\n" + TRACK, "line 1: 'My labels' is not a time"),
        ("talk.txt", "1\t1\tdog\n", r"only point labels \(talk.wav at 1 s\)"),
        ("talk.txt", TRACK + "2.5\t3\t\n", "line 3: the span has no label"),
        ("talk.txt", TRACK + "the end\n", "line 3: "),
        ("manifest.csv", "path,label,start,end\ntalk.wav,a,2,1", "line 2: .* later end"),
        ("manifest.csv", "path,label,start,end\ntalk.wav,a,-1,1", "line 2: .* not a time"),
    ],
)
def test_an_unclear_span_names_its_line(talk, tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        open_dataset(tmp_path)


@pytest.mark.parametrize("files", [("both", "both"), ("low", "high")])
def test_a_model_learns_the_stretches_of_one_recording_a_class(tmp_path, save, files):
    def note(hz):
        return np.sin(2 * np.pi * hz * np.arange(22050) / 44100) * np.hanning(22050) ** 0.2 / 2

    pitches = [hz + 7 * n for hz in (300, 900) for n in range(6)]
    rows = [f"{files[n > 5]}.wav,{'ab'[n > 5]},{n / 2},{n / 2 + 0.5}" for n in range(12)]
    for name in files:
        save(f"{name}.wav", np.concatenate(list(map(note, pitches))))
    (tmp_path / "manifest.csv").write_text("\n".join(["path,label,start,end", *rows]))
    model = hc.train(tmp_path, classifier="rda", copies=0, jobs=1)
    assert [model.classify(Recording(note(hz))).label for hz in (317, 917)] == ["a", "b"]
