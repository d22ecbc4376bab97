"""Raven's tables, point labels, and tracks that do not agree with their class folders."""

import json

import numpy as np
import pytest

from houghchip.classify.data import open_dataset
from houghchip.model.errors import InputError

TABLE = "talk.Table.1.selections.txt"
SPANS = [("wren", 0.5, 1), ("great tit", 1.25, 2)]


def raven(titles="Annotation", cells=("wren", "great tit"), times=("0.500\t1.000", "1.250\t2.000")):
    """A selection table as Raven saves it: a row for each view, and some measures in only one."""
    lines = [
        "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\t"
        f"Delta Time (s)\tAvg Power Density (dB FS/Hz)\t{titles}"
    ]
    for number, (pair, more) in enumerate(zip(times, cells, strict=True), 1):
        for view, power in ("Waveform 1", ""), ("Spectrogram 1", "-61.20"):
            lines.append(f"{number}\t{view}\t1\t{pair}\t900.0\t4100.0\t0.5000\t{power}\t{more}")
    return "\r\n".join(lines) + "\r\n"


@pytest.fixture
def opened(tmp_path):
    """Writes text files by name, and an empty file for each of `recordings`. Opens the folder."""

    def write_and_open(recordings, texts, location="."):
        folder = tmp_path / "birds"
        for name, text in (dict.fromkeys(recordings.split(), "") | texts).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text.encode())
        return open_dataset(folder / location)

    return write_and_open


def spans(dataset):
    return [(clip.label, clip.start, clip.end) for clip in dataset.clips]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (TABLE, raven()),
        ("talk.txt", raven()),
        ("talk.wav.Table.1.selections.txt", raven("Species")),
        (TABLE, raven().replace(".", ",")),
        (TABLE, raven("Begin File\tNotes\tLabel", ["a.wav\tloud\twren", "a.wav\t\tgreat tit"])),
        (TABLE, raven("Begin Clock Time\tClass", ["6:00:00.5\twren", "6:00:01.2\tgreat tit"])),
        (
            "talk.BirdNET.selection.table.txt",
            raven("Common Name\tSpecies Code", ["wren\twinwre4", "great tit\tgretit1"]),
        ),
        (
            TABLE,
            raven(
                "File Offset (s)\tAnnotation",
                ["0.5\twren", "1.25\tgreat tit"],
                ["600.5\t601", "601.25\t602"],
            ),
        ),
        ("talk.txt", "onset\toffset\tlabel\n0.5\t1\twren\n1.25\t2\tgreat tit\n"),
        ("talk.txt", "5.0E-01\t1.0E+00\twren\n1.25e0\t2\tgreat tit\n"),
        ("talk.txt", "0,5;1;wren\n1,25;2;great tit\n"),
        ("talk.txt", '0.5,1,wren\n1.25,2,"great tit"\n'),
        ("talk.txt", '"0.5"\t"1"\t"wren"\n"1.25"\t"2"\t"great tit"\n'),
        ("talk.TXT", "0.5 1 wren\n1.25  2  great tit\n"),
    ],
)
def test_a_track_beside_a_recording_gives_the_clips(opened, caplog, name, text):
    dataset = opened("talk.wav", {name: text})
    assert spans(dataset) == SPANS
    assert [table.name for table in dataset.tables] == [name]
    assert "left out" not in caplog.text
    assert spans(opened("", {"manifest.csv": "path,label\ntalk.wav,birds"})) == SPANS


def test_a_table_belongs_to_the_recording_with_the_longest_name(opened):
    dataset = opened(
        "wren/a.wav wren/a.2.wav", {"wren/a.2.Table.1.selections.txt": raven("", "  ")}
    )
    assert [c.name for c in dataset.clips] == [
        "wren/a.2.wav@0.5-1",
        "wren/a.2.wav@1.25-2",
        "wren/a.wav",
    ]


def test_a_spreadsheet_of_the_same_name_does_not_hide_a_table(opened):
    texts = {TABLE: raven(), TABLE.replace(".txt", ".xlsx"): "PK"}
    assert spans(opened("talk.wav", texts)) == SPANS


@pytest.mark.parametrize(
    "text", ["0 46797 Yes, from start to end.", "Stop, and start again", "1, 2, 3, go", "你好"]
)
def test_a_transcript_is_no_track(opened, caplog, text):
    assert spans(opened("yes/a.wav", {"yes/a.txt": text})) == [("yes", None, None)]
    assert "1 files are not audio" in caplog.text


def test_a_table_of_several_recordings_is_a_manifest(opened):
    cells, times = ["a.wav\t0.5\twren", "b.wav\t1.25\tgreat tit"], ["0.5\t1", "601.25\t602"]
    text = raven("Begin File\tFile Offset (s)\tAnnotation", cells, times)
    dataset = opened("a.wav b.wav", {"all.txt": text}, "all.txt")
    assert spans(dataset) == SPANS
    assert [clip.path.name for clip in dataset.clips] == ["a.wav", "b.wav"]
    with pytest.raises(InputError, match=r"run on from one recording to the next.*File Offset"):
        opened("", {"all.txt": text.replace("File Offset (s)", "Score")}, "all.txt")


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ({TABLE: raven("Sound Type")}, "labels may be in the column 'Sound Type'"),
        ({TABLE: raven("Species\tAnnotation", ["a\tb", "c\td"])}, "'Annotation' or 'Species'"),
        ({TABLE: raven(cells=["wren", ""])}, "line 4: the span has no label"),
        ({TABLE: raven(times=["0\t1", "n/a\t2"])}, r"line 4: the Begin Time \(s\) is n/a"),
        ({TABLE: raven(), "talk.txt": "1\t2\twren"}, "more than one label track"),
        ({TABLE: raven("Begin File", ["talk.wav", "b.wav"])}, "names several recordings"),
        ({"tables/" + TABLE: raven()}, "is a Raven selection table, but is not named for"),
        ({"talk.csv": raven().replace("\t", ",")}, "is a Raven selection table, but is not named"),
    ],
)
def test_an_unclear_table_is_refused(opened, texts, cause):
    with pytest.raises(InputError, match=cause):
        opened("talk.wav", texts)


def test_a_track_of_no_recording_is_named(opened, caplog):
    opened("wren/a.wav", {"wren/Labels 1.txt": "1\t2\twren"})
    assert "1 label tracks are not named for a recording, and are left out: wren/L" in caplog.text


@pytest.mark.parametrize(
    "texts",
    [
        {"talk.txt": "0.5\t1\twren\n2.5\t2.5\twren\n1.25\t2\tgreat tit\n2.75\t2.75\t\n"},
        {
            "manifest.csv": "path,label,start,end\ntalk.wav,wren,0.5,1\ntalk.wav,wren,2.5,2.5\n"
            "talk.wav,great tit,1.25,2\ntalk.wav,great tit,2,2"
        },
    ],
)
def test_point_labels_are_counted_and_named(opened, caplog, texts):
    dataset = opened("talk.wav", texts)
    assert spans(dataset) == SPANS
    assert "2 point labels have no length, and give no clips: talk.wav at 2.5 s, " in caplog.text
    # The other has no label, or lies in a clip that stands for the same sound.
    assert [(point.label, point.start) for point in dataset.points] == [("wren", 2.5)]


@pytest.mark.parametrize("text", ["", "0.2\t0.2\tclick here\n"])
@pytest.mark.parametrize("folder", ["wren/", ""])
def test_a_track_without_regions_takes_no_clip_from_its_class(opened, caplog, folder, text):
    dataset = opened(f"{folder}1.wav {folder}2.wav {folder}3.wav", {f"{folder}1.txt": text})
    assert spans(dataset) == [(folder[:-1] or "birds", None, None)] * 3
    assert "1 label tracks are empty or have only points" in caplog.text


@pytest.mark.parametrize(
    ("recordings", "texts"),
    [
        ("dog/1.wav dog/2.wav", {"dog/1.txt": "0\t1\tdog\n1\t2\tpiano"}),
        ("dog/1.wav cat/1.wav", {"dog/1.txt": "0\t1\tpiano"}),
        ("dog/1.wav cat/1.wav", {"dog/1.txt": "0\t1\tdog", "cat/1.txt": "0\t1\tcat\n1\t2\tdog"}),
        ("train/dog/1.wav test/dog/1.wav", {"test/dog/1.txt": "0\t1\tpiano"}),
        ("1.wav Unsure/1.wav", {"Unsure/1.txt": "0\t1\tbirds"}),
        ("dog/1.wav dog/2.wav", {"dog/1.Table.1.selections.txt": raven()}),
        ("", {"1.wav": "", "1.txt": "0\t1\tpiano", "manifest.csv": "path,label\n1.wav,a\n2.wav,a"}),
    ],
)
def test_a_track_that_contradicts_its_class_is_refused(opened, recordings, texts):
    with pytest.raises(InputError, match=r"\.txt, line \d: the label track says .* gives .* class"):
        opened(recordings, texts)


def test_one_track_does_not_replace_a_folder_of_takes(opened):
    with pytest.raises(InputError, match=r"only 1 of its 3 recordings have a label track.* 1\.txt"):
        opened("1.wav 2.wav 3.wav", {"1.txt": "0\t1\tpiano"})


def test_a_track_may_agree_with_its_class(opened):
    dataset = opened("dog/1.wav dog/2.wav", {"dog/1.txt": "0\t1\tDog\n1\t2\tunsure"})
    assert spans(dataset) == [("dog", 0, 1), ("unsure", 1, 2), ("dog", None, None)]


def test_folders_that_only_sort_recordings_are_no_classes(opened, caplog):
    texts = {"may/1.txt": "0\t1\tdog", "may/2.txt": "", "june/1.txt": "1\t2\tcat"}
    dataset = opened("may/1.wav may/2.wav june/1.wav", texts)
    assert spans(dataset) == [("cat", 1, 2), ("dog", 0, 1), ("unsure", 0, None)]
    assert "these are not classes: june, may" in caplog.text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (TABLE, raven(cells=["low", "high"], times=["1\t1.5", "3\t3.5"])),
        ("talk.txt", "1\t1.5\tlow\n2.95\t2.95\thigh\n"),
        ("talk.txt", "1\t1\tlow\n1\t1.5\tlow\n3\t3\thigh\n3\t3.5\thigh\n"),  # detect --when both
        (
            "manifest.csv",
            "path,label,Begin Time (s),End Time (s)\ntalk.wav,low,1,1.5\ntalk.wav,high,3,3.5",
        ),
    ],
)
def test_a_model_finds_each_marked_sound_once(cli, save, tone, whistle_model, name, text):
    model, pitches = whistle_model
    sound = np.random.default_rng(0).normal(0, 1e-3, 5 * 22050)
    sound[22050:33075] += tone(pitches["low"], 0.5)
    sound[66150:77175] += tone(pitches["high"], 0.5)
    folder = save("long/talk.wav", sound, 22050).parent
    (folder / name).write_text(text)
    scores = json.loads(cli("evaluate", folder, "--model", model, "--json", "--jobs", 1).stdout)
    assert (scores["clips"], scores["found"], scores["false_alarms"]) == (2, 1, 0)
