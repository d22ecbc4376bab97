import errno
import os
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import pytest

import houghchip as hc
from houghchip import store
from houghchip.hw.flow import toolchain


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HOUGHCHIP_CACHE", str(tmp_path))
    return store.Cache("test")


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    store.write(tmp_path / "out", "old")
    with pytest.raises(KeyboardInterrupt), store.atomic_path(tmp_path / "out") as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_damaged_entry_counts_as_missing(cache):
    cache.put("abcdef", b"value")
    assert cache.get("abcdef") == b"value"
    (entry,) = (path for path in cache.folder.rglob("*") if path.is_file())
    entry.write_bytes(entry.read_bytes()[:-1])
    assert cache.get("abcdef") is None


def test_writers_that_share_a_cache_never_show_half_an_entry(cache):
    values = [bytes([n]) * 100_000 for n in range(40)]

    def put_and_get(value):
        cache.put("abcdef", value)
        return cache.get("abcdef")

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(put_and_get, values)) <= set(values)


def test_a_file_is_kept_until_it_is_damaged(cache, tmp_path):
    store.write(tmp_path / "made.so", "code")
    assert cache.get_file("abcdef") is None
    cache.put_file("abcdef", tmp_path / "made.so")
    assert cache.get_file("abcdef").read_text() == "code"
    cache.get_file("abcdef").write_text("cod")
    assert cache.get_file("abcdef") is None


@pytest.mark.parametrize("obstacle", ["a file", "a loop", "a long name", "a full disk"])
def test_a_cache_that_cannot_be_written_holds_nothing(tmp_path, monkeypatch, caplog, obstacle):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    made, folder = tmp_path / "made.so", tmp_path / obstacle
    made.write_text("code")
    match obstacle:
        case "a file":
            folder.touch()
        case "a loop":
            folder.symlink_to(folder)
        case "a long name":
            folder /= "x" * 300
        case "a full disk":
            monkeypatch.setattr(Path, "write_bytes", full)
    monkeypatch.setenv("HOUGHCHIP_CACHE", str(folder))
    cache = store.Cache("test")
    cache.put("abcdef", b"value")
    cache.put_file("fedcba", made)
    assert cache.get("abcdef") is cache.get_file("fedcba") is None
    assert caplog.text.count("cannot be written") == 1


@pytest.mark.fpga
def test_a_tool_runs_though_its_own_cache_cannot_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("YOWASP_CACHE_DIR", str(tmp_path / "file"))
    monkeypatch.setenv(store.SPARE_CACHE_VARIABLE, "")
    assert "48.000 MHz (achieved)" in toolchain.run("icepll", "-i", "12", "-o", "48", cwd=tmp_path)


def test_a_read_only_file_is_never_replaced_even_through_a_link(tmp_path):
    file, link = tmp_path / "kept", tmp_path / "link"
    file.write_text("old")
    file.chmod(0o444)
    link.symlink_to(file)
    writers = [
        lambda path: store.write(path, "new"),
        lambda path: hc.write_midi([], path),
        hc.load_model("hough11").save,
    ]
    for path, write in product([file, link], writers):
        with pytest.raises(OSError, match=f"{path.name} cannot be written: it is read-only"):
            write(path)
    assert file.read_text() == "old" and sorted(tmp_path.iterdir()) == [file, link]


def test_a_private_file_stays_private(tmp_path):
    (tmp_path / "out").touch(0o600)
    store.write(tmp_path / "out", "new")
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "name", ["file/out", "file/new/out", "loop", "loop/out", "new/" + "x" * 300]
)
def test_a_path_that_cannot_be_made_is_refused(tmp_path, name):
    (tmp_path / "file").touch()
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(store.CannotWrite):
        store.require_replaceable(tmp_path / name)


def test_the_check_of_a_good_path_leaves_nothing_behind(tmp_path):
    for path in tmp_path / "new" / "folders" / "out", tmp_path, os.devnull:
        store.require_replaceable(path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("trouble", ["an error", "a file that was protected meanwhile"])
def test_several_files_are_replaced_together_or_not_at_all(tmp_path, cache, trouble):
    first, second = tmp_path / "out" / "first", tmp_path / "out" / "second"
    with store.all_or_nothing():
        store.write(first, "replaced within the block")
        store.write(first, "old")
        store.write(second, "old")
    with pytest.raises(OSError), store.all_or_nothing():
        store.write(first, "new")
        store.write(second, "new")
        cache.put("abcdef", b"value")
        if trouble == "an error":
            raise OSError(errno.ENOSPC, "No space left on device")
        second.chmod(0o444)
    assert [path.read_text() for path in first.parent.iterdir()] == ["old", "old"]
    assert cache.get("abcdef") == b"value"
