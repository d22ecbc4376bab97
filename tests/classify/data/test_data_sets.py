import io
import json
import shutil
import unicodedata

import numpy as np
import pytest

from houghchip.classify.cutting.unit import find_unit
from houghchip.classify.data import open_dataset
from houghchip.classify.data.manifest import write_manifest
from houghchip.classify.data.tables import write_rows
from houghchip.model.errors import InputError

CLEAN = "path,label,pitch_hz,fold\nflûte/a 1.wav,flûte,1046.5,1\noboe/b.wav,oboe,,2\n"
SAVED = {
    "byte order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";").replace("1046.5", "1.046,5"),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";").replace("1046.5", "1046,5"),
    "tabs": CLEAN.replace(",", "\t"),
    "header case": CLEAN.replace("path,label,pitch_hz", "File, LABEL ,Pitch (Hz)"),
    "title and blank rows": "My notes,,,\n,,,\n" + CLEAN.replace("\noboe", "\n,,,\n\noboe"),
    "backslashes": CLEAN.replace("/", "\\"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "whole numbers as decimals": CLEAN.replace(",1\n", ",1.0\n"),
    "every cell quoted": '"' + CLEAN.replace(",", '";"').replace("\n", '"\n"')[:-1],
    "a remark of two lines": CLEAN.replace("fold", "fold,remark").replace(
        ",1\n", ',1,"good, but\nlate, and flat"\n'
    ),
    "a pitch in Hz that does not say so": CLEAN.replace("pitch_hz", "Pitch"),
    "accents apart": unicodedata.normalize("NFD", CLEAN),
}
REFUSED = {
    CLEAN.replace("1046.5", '"1,046"'): r"line 2.*thousands separator",
    CLEAN.replace("1046.5", "1046,5"): r"line 2: 5 cells",
    CLEAN.replace("1046.5", "C6"): r"line 2.*not a number",
    CLEAN.replace(",oboe,", ",,"): r"line 3: the label is empty",
    CLEAN.replace(",2\n", ",\n"): r"line 3: the fold is empty",
    CLEAN.replace(",oboe,", ",Flûte,"): r"line 3: .*line 2.* differ only in case",
    "path,label\na.wav,1\nb.wav,2\nc.wav,1.0\n": r"line 4: the labels '1.0' and '1' .line 2",
    CLEAN.replace("pitch_hz", "Pitch").replace("1046.5", "84"): r"line 2.*pitch_hz or pitch_midi",
    CLEAN.replace("pitch_hz", "Pitch").replace("1046.5", "high"): r"line 2.*or a note such as",
    CLEAN.replace("pitch_hz", "Pitch (MIDI)"): r"line 2.*outside 0 to 127",
    CLEAN.replace("label", "name"): r"no header row",
    CLEAN.replace("fold", "label"): r"label is there twice",
    "path,label\n": r"no clips",
}


def read(folder, text, encoding="utf-8"):
    (folder / "manifest.csv").write_bytes(text.encode(encoding))
    return open_dataset(folder)


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


@pytest.mark.parametrize("way", SAVED)
def test_a_spreadsheets_manifest_reads_as_the_clean_one(tmp_path, way):
    clean = read(tmp_path, CLEAN)
    assert [(c.label, c.pitch_hz, c.fold) for c in clean.clips] == [
        ("flûte", 1046.5, "1"),
        ("oboe", None, "2"),
    ]
    assert read(tmp_path, SAVED[way]) == clean


@pytest.mark.parametrize("text", REFUSED, ids=REFUSED.values())
def test_an_ambiguous_manifest_names_the_cause(tmp_path, text):
    with pytest.raises(InputError, match=REFUSED[text]):
        read(tmp_path, text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named(tmp_path, encoding):
    with pytest.raises(InputError, match="CSV UTF-8"):
        read(tmp_path, CLEAN, encoding)


@pytest.mark.parametrize("opens", range(16))
def test_stray_quotes_never_swallow_rows(tmp_path, opens):
    """One opens before any cell. It stays open, or another stands in any cell of a later row."""
    clean = [cell for n in range(4) for cell in ("x", f"{n}.wav", "dog", "y")]
    later = range(opens // 4 * 4 + 4, 16)
    for closes, form in [(opens, "{}"), *((n, form) for n in later for form in ('{}"', '"{}'))]:
        cells = [*clean]
        cells[opens] = '"' + cells[opens]
        cells[closes] = form.format(cells[closes])
        rows = "\n".join(",".join(cells[n : n + 4]) for n in range(0, 16, 4))
        with pytest.raises(InputError, match=f"line {opens // 4 + 2}: a quote opens"):
            read(tmp_path, f"take,path,label,remark\n{rows}")


def test_an_open_quote_in_a_long_manifest_names_its_line(tmp_path):
    with pytest.raises(InputError, match=r"line 3: .*quote"):
        read(tmp_path, 'path,label\na.wav,dog\nb.wav,"dog\n' + "c.wav,cat\n" * 20_000)


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("Pitch", "A4 Bb1 c#6"),
        ("Pitch", "440 58.27 1108.73"),
        ("Pitch", "A4 58.27Hz D♭6"),
        ("Pitch (MIDI)", "69 34 85.0"),
    ],
)
def test_a_pitch_column_in_any_clear_unit(tmp_path, column, cells):
    dataset = read(tmp_path, f"path,label,{column}" + "\na.wav,x,".join(["", *cells.split()]))
    assert [c.pitch_hz for c in dataset.clips] == pytest.approx([440, 58.27, 1108.73], abs=0.01)
    assert (dataset.unit, dataset.tables) == ("note", (tmp_path / "manifest.csv",))


def test_formulas_stay_text_and_read_back(tmp_path):
    write_rows(text := io.StringIO(), ["=a"], [["=1+1", "@x", "-b", -1.5, "plain"]])
    assert text.getvalue() == "'=a\n'=1+1,'@x,'-b,-1.5,plain\n"
    clips = read(tmp_path, "path,label,licence\n=a.wav,=1+1,CC0\n").clips
    write_manifest(tmp_path / "copy.csv", clips)
    assert "'=1+1" in (tmp_path / "copy.csv").read_text()
    (again,) = open_dataset(tmp_path / "copy.csv").clips
    assert (again, again.details) == (clips[0], {"licence": "CC0"})


def test_class_folders_as_file_managers_leave_them(tmp_path):
    touch(tmp_path, "a b/1.WAV", "a b/deep/2.flac", "a b/._1.WAV", "a b/notes.txt", ".DS_Store")
    touch(tmp_path, "é/3.mp3", "__MACOSX/é/3.mp3")
    (tmp_path / "é" / "loop").symlink_to(tmp_path)
    assert [(clip.label, clip.name) for clip in open_dataset(tmp_path).clips] == [
        ("a b", "a b/1.WAV"),
        ("a b", "a b/deep/2.flac"),
        ("é", "é/3.mp3"),
    ]


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        ("1.wav 2.wav", "my-word my-word"),
        ("hello/1.wav hello/2.wav", "hello hello"),
        ("1.wav Unsure/2.wav", "my-word unsure"),
        ("a/1.wav UNSURE/2.wav unsure/3.wav", "unsure a unsure"),
    ],
)
def test_one_class_and_the_class_unsure(tmp_path, names, labels):
    touch(tmp_path / "my-word", *names.split())
    assert [clip.label for clip in open_dataset(tmp_path / "my-word").clips] == labels.split()


def test_every_readable_file_is_a_clip_and_the_others_are_named(tmp_path, save, caplog):
    names = [f"a/1{suffix}" for suffix in ("", ".3gpp", ".m4v", ".mkv", ".sph")]
    for name in names:
        save("a/1.wav", np.zeros(99)).rename(tmp_path / name)
    (tmp_path / "a" / "notes.md").write_text("Recorded on Monday")
    assert [clip.name for clip in open_dataset(tmp_path).clips] == names
    assert "1 files are not audio, and are left out: a/notes.md" in caplog.text


def test_notes_and_clips_are_told_apart(tones, tmp_path, save):
    assert find_unit(open_dataset(tones)) == "note"
    tone = 0.5 * np.sin(np.arange(44100) * 0.06)
    save("tunes/a/1.wav", np.concatenate([tone, 0.5 * np.sin(np.arange(44100) * 0.09)]))
    save("noise/a/1.wav", np.random.default_rng(0).normal(0, 0.1, 44100))
    assert {find_unit(open_dataset(tmp_path / name)) for name in ("tunes", "noise")} == {"clip"}


@pytest.mark.parametrize(
    ("table", "place", "audio", "expected"),
    [
        ("esc50.csv", "ESC-50-master/meta", "ESC-50-master/audio/1-100032-A-0.wav", "dog 1 100032"),
        ("UrbanSound8K.csv", "metadata", "audio/fold5/100032-3-0-0.wav", "dog_bark 5 100032"),
        *(
            (
                "TinySOL_metadata.csv",
                place,
                f"{root}Brass/Bass_Tuba/ordinario/BTb-ord-F#1-pp-N-N.wav",
                "Bass Tuba 2 None",
            )
            for place, root in [(".", ""), ("annotation", "audio/"), (".", "TinySOL/")]
        ),
        ("examples.json", "nsynth-test", None, "bass None bass_synthetic_068"),
    ],
)
def test_public_layouts(data_dir, tmp_path, table, place, audio, expected):
    audio = audio or "nsynth-test/audio/bass_synthetic_068-049-025.wav"
    touch(tmp_path, audio, f"{place}/{table}")
    shutil.copyfile(data_dir / "layouts" / table, tmp_path / place / table)
    clips = open_dataset(tmp_path).clips
    (clip,) = (clip for clip in clips if clip.path.exists())
    assert open_dataset(tmp_path).tables == (tmp_path / place / table,)
    assert len(clips) == 30 and f"{clip.label} {clip.fold} {clip.group}" == expected


def test_nsynth_trains_on_its_training_part(tmp_path):
    facts = {"pitch": 69, "instrument_family_str": "reed", "instrument_str": "reed_1"}
    for part in ("train", "test"):
        touch(tmp_path, f"nsynth-{part}/examples.json")
        (tmp_path / f"nsynth-{part}/examples.json").write_text(json.dumps({"x": facts}))
    found = [
        (c.fold, c.training_only, c.test_only, c.pitch_hz) for c in open_dataset(tmp_path).clips
    ]
    assert found == [("test", False, True, 440), ("train", True, False, 440)]


@pytest.mark.parametrize("text", ["[1", '{"x": {"pitch": "high"}}'])
def test_a_damaged_public_table_is_named(tmp_path, text):
    (tmp_path / "examples.json").write_text(text)
    with pytest.raises(InputError, match="table is damaged"):
        open_dataset(tmp_path)


def test_layouts_without_a_table(tmp_path):
    touch(tmp_path / "esc", "101 - Dog/3-777-A.ogg")
    (clip,) = open_dataset(tmp_path / "esc").clips
    assert (clip.label, clip.fold, clip.group) == ("Dog", "3", "777")
    touch(tmp_path / "pets", "cats_dogs/cat_1.wav", "cats_dogs/dog_barking_1.wav")
    touch(
        tmp_path / "pets", "cats_dogs/train/cat/cat_1.wav", "cats_dogs/test/test/dog_barking_1.wav"
    )
    assert [clip.label for clip in open_dataset(tmp_path / "pets").clips] == ["cat", "dog"]
