from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from houghchip.classify.data import open_dataset
from houghchip.classify.data.manifest import write_manifest
from houghchip.classify.data.splits import default_split, make_folds
from houghchip.model.errors import InputError


@pytest.fixture
def folders(tmp_path):
    def read(names):
        for name in names.split():
            (path := tmp_path / "set" / f"{name}.wav").parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        clips = {clip.name[:-4]: clip for clip in open_dataset(tmp_path / "set").clips}
        return [clips[name] for name in names.split() if name in clips]

    return read


@pytest.fixture
def manifest(tmp_path):
    def read(rows):
        (tmp_path / "manifest.csv").write_text(rows.replace(" ", "\n"))
        return open_dataset(tmp_path).clips

    return read


def roles(clips):
    """`+` marks a clip that is only trained on, and `?` one that is only tested."""
    return " ".join(f"{c.label}:{c.fold}{'+' * c.training_only}{'?' * c.test_only}" for c in clips)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("train/a/1 val/a/2 test/b/3", "a:train+ a:val? b:test?"),
        ("Training/a/1 VALID/a/2", "a:train+ a:valid?"),
        ("dev/a/1 eval/a/2", "a:train+ a:eval?"),
        ("test/a/1 eval/a/2", "a:test a:eval"),
        ("a/train/1 a/test/2 b/train/3", "a:train+ a:test? b:train+"),
        ("a/train/1 a/test/2", "a:train+ a:test?"),
        ("audio/train/a/1 audio/test/b/2", "a:train+ b:test?"),
        ("train/train/1 train/car/2 test/train/3", "train:train+ car:train+ train:test?"),
        ("train/train/1 train/test/2 car/train/3", "train:train+ train:test? car:train+"),
        ("train/a/1 train/b/2", "a:None b:None"),
        ("train/1 car/2", "train:None car:None"),
        ("train/x/1 train/y/2 car/z/3", "train:None train:None car:None"),
        ("loose train/loose train/a/1 test/a/2", "a:train+ a:test?"),
    ],
)
def test_part_folders_are_folds_and_never_classes(folders, names, expected):
    assert roles(folders(names)) == expected


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("train/a/1 train/b/2 test/3", "test looks like a part .* no class folders"),
        ("train/1 val/2", "train looks like a part .* no class folders"),
        ("train/a/1 test/a/2 extra/a/3", "recordings in extra are in no part"),
        ("a/train/1 a/test/2 b/3", "recordings in b are in no part"),
    ],
)
def test_unclear_part_folders_are_refused(folders, names, cause):
    with pytest.raises(InputError, match=cause):
        folders(names)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("path,label,Split 1,a,Train 2,a,dev 3,a,TEST", "a:train+ a:dev? a:test?"),
        ("path,label,subset 1,a,training 2,a,testing", "a:train+ a:testing?"),
        ("path,label,set 1,a,drums 2,a,bells 3,a,test", "a:None a:None a:None"),
        ("path,label,split 1,a,train 2,b,train", "a:None b:None"),
        ("path,label,split,fold 1,a,train,train 2,a,test,test", "a:train+ a:test?"),
        ("path,label,split,fold 1,a,,1 2,a,,2", "a:1 a:2"),
        ("path,label,fold 1,a,train 2,a,val 3,a,test", "a:train+ a:val a:test"),
        (r"path,label train\1,a test\2,a", "a:train+ a:test?"),
        ("path,label train/train/1,train test/train/2,train", "train:train+ train:test?"),
        ("path,label train/1,train test/2,test", "train:None test:None"),
    ],
)
def test_a_manifests_parts(manifest, rows, expected):
    assert roles(manifest(rows)) == expected


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("path,label,split 1,a,train 2,a,", "line 3: the split is empty"),
        ("path,label,split 1,a,1 2,a,2", "line 2: .* call the column fold"),
        ("path,label,set 1,a,train 2,a,test 3,a,tset", "line 4: the set 'tset' is not"),
        ("path,label,split,fold 1,a,train,1 2,a,test,2", "line 2: .* but the fold is '1'"),
        ("path,label,split,set 1,a,train,train 2,a,test,val", "line 3: .* but the set is 'val'"),
    ],
)
def test_an_unclear_part_names_its_line(manifest, rows, cause):
    with pytest.raises(InputError, match=cause):
        manifest(rows)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("a/x/1 a/x/2 a/y/3 b/z/4 b/w/5", [0, 0, 2, 3, 4]),
        ("yes/ann/1 yes/bob/2 no/Ann/3 no/bob/4", [0, 1, 0, 1]),
        ("a/x/monday/1 a/x/friday/2 a/y/monday/3", [0, 0, 2]),
        ("a/audio/x/1 a/audio/x/2 a/audio/y/3", [0, 0, 2]),
        ("a/x/1 a/x/2 a/3 a/4 b/3", [0, 0, 2, 3, 4]),
        ("a/x/1 a/x a/y", [0, 0, 2]),
        ("a/audio/1 a/audio/2 b/audio/3 b/audio/4 b/more/5", [0, 1, 2, 2, 4]),
        ("train/a/1/p train/a/1/q train/a/2/p test/a/1/p test/a/2/p", [0, 0, 2, 0, 2]),
        ("dog/x/1 dog/x/2 cat/y/3 cat/z/4", [0, 0, 2, 3]),
        ("dog/x/1 dog/x/2 cat/y/3 cat/y/4", [0, 0, 2, 2]),
        ("go/0a_nohash_0 go/0a_nohash_1 no/0a_nohash_0 no/b1_nohash_0 no/1", [0, 0, 0, 3, 4]),
    ],
)
def test_a_folder_below_the_class_is_a_group(folders, names, expected):
    groups = [clip.group for clip in folders(names)]
    assert [groups.index(group) for group in groups] == expected and None not in groups


def test_one_folder_in_each_class_makes_no_groups(folders):
    assert {clip.group for clip in folders("a/audio/1 a/audio/2 b/wav/3 b/wav/4 c/5")} == {None}


def default_folds(clips):
    """The names on each side of the default split's folds, where no two files are duplicates."""
    labels, classes = np.unique([clip.label for clip in clips], return_inverse=True)
    table = SimpleNamespace(
        clips=clips, labels=list(labels), clip_classes=classes, recordings=np.arange(len(clips))
    )
    folds = make_folds(table, default_split(clips), 10, 0)
    return [[{clips[n].name for n in side} for side in (f.training, f.test)] for f in folds]


def test_a_speaker_of_speech_commands_is_on_one_side(folders, manifest):
    names = [f"{w}/{s}_nohash_{n}" for w in ("go", "no") for s in "abcdefgh" for n in range(3)]
    listed = manifest(" ".join(["path,label", *(f"{name}.wav,{name[:2]}" for name in names)]))
    for training, test in default_folds(folders(" ".join(names))) + default_folds(listed):
        assert test and not {name[3] for name in training} & {name[3] for name in test}


def test_a_class_of_one_recording_is_never_tested(folders):
    for _, test in default_folds(folders("dog/x/1 dog/x/2 dog/x/3 dog/x/4 cat/y/3 cat/z/4")):
        assert test in ({"cat/y/3.wav"}, {"cat/z/4.wav"})


def test_one_recording_a_class_gives_no_default_score(folders):
    with pytest.raises(InputError, match=r"more than one group.*--split random"):
        default_folds(folders("dog/x/1 dog/x/2 dog/x/3 cat/y/4 cat/y/5 cat/y/6"))


def test_a_group_in_two_parts_is_not_trained_on(folders):
    ((training, test),) = default_folds(folders("train/a/x/1 train/a/y/2 test/a/y/3 test/a/z/4"))
    assert (training, test) == ({"train/a/x/1.wav"}, {"test/a/y/3.wav", "test/a/z/4.wav"})


def test_the_stretches_of_a_recording_are_on_one_side(manifest):
    rows = [f"{file},a,{n},{n + 1}" for file in "wxyz" for n in range(4)]
    for training, test in default_folds(manifest(" ".join(["path,label,start,end", *rows]))):
        assert test and not {name[0] for name in training} & {name[0] for name in test}


def test_overlapping_stretches_of_the_only_recording_are_on_one_side(manifest):
    rows = [f"x,a,{n}{start},{n}{end}" for n in range(1, 9) for start, end in ("05", "12", "49")]
    for training, test in default_folds(manifest(" ".join(["path,label,start,end", *rows]))):
        assert test and not {name[2] for name in training} & {name[2] for name in test}


def test_parts_and_groups_survive_a_written_manifest(folders, tmp_path):
    clips = folders("train/a/X/1 train/a/y/2 train/a/3 val/a/4 test/a/5")
    for name in ("once.csv", "twice.csv"):
        write_manifest(tmp_path / name, clips)
        again = open_dataset(tmp_path / name).clips
        assert [replace(c, name="") for c in again] == [replace(c, name="") for c in clips]
        clips = again
