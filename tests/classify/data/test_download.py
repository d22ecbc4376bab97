import hashlib
import io
import shutil
import tarfile
import threading
from dataclasses import replace
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from houghchip.classify.data import open_dataset
from houghchip.classify.data.download import PUBLIC_SETS, download
from houghchip.model.errors import ToolError


@pytest.fixture
def server(tmp_path):
    (tmp_path / "served").mkdir()

    class Handler(SimpleHTTPRequestHandler):
        """Like Zenodo, it turns away a client that does not name itself."""

        def do_GET(self):
            self.directory = tmp_path / "served"
            if self.headers["User-Agent"].startswith("houghchip/"):
                super().do_GET()
            else:
                self.send_error(403)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as local:
        threading.Thread(target=local.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{local.server_port}"
        local.shutdown()


@pytest.fixture(params=["zip", "gztar"])
def archive(request, tmp_path, server, monkeypatch):
    """A one-row ESC-50, served in place of the real one."""
    (meta := tmp_path / "made" / "ESC-50-master" / "meta").mkdir(parents=True)
    (meta / "esc50.csv").write_text("filename,fold,category,src_file\n1-7-A-0.wav,1,dog,7\n")
    path = Path(shutil.make_archive(tmp_path / "served" / "set", request.param, tmp_path / "made"))
    files = {
        f"{server}/{path.name}?download=1": f"md5:{hashlib.md5(path.read_bytes()).hexdigest()}"
    }
    monkeypatch.setitem(PUBLIC_SETS, "esc50", replace(PUBLIC_SETS["esc50"], files=files))
    return path


def test_download_shows_the_terms_and_gives_a_data_set(cli, archive, tmp_path):
    result = cli("download", "esc50", "-o", tmp_path / "out" / "esc")
    assert result.exit_code == 0 and "CC BY-NC" in result.stderr and "MB" in result.stderr
    assert [clip.label for clip in open_dataset(result.stdout.strip()).clips] == ["dog"]
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["esc"]
    assert "not empty" in cli("download", "esc50", "-o", tmp_path / "out" / "esc").stderr


def test_a_wrong_checksum_leaves_nothing(cli, archive, tmp_path):
    archive.write_bytes(archive.read_bytes() + b"x")
    result = cli("download", "esc50", "-o", tmp_path / "esc")
    assert result.exit_code == 2 and "does not match" in result.stderr
    assert not (tmp_path / "esc").exists()


def test_a_mirror_without_the_file(cli, server, tmp_path):
    result = cli("download", "tinysol", "--mirror", server, "-o", tmp_path / "sol")
    assert result.exit_code == 2 and f"cannot fetch {server}/TinySOL.tar.gz" in result.stderr


def test_esc50_is_fetched_by_commit(cli, server, tmp_path):
    result = cli("download", "esc50", "--mirror", server, "-o", tmp_path / "esc")
    assert f"{server}/33c8ce9eb2cf0b1c2f8bcf322eb349b6be34dbb6.zip" in result.stderr


@pytest.fixture
def fetch_tar(server, tmp_path, monkeypatch):
    """Serves `set/a.wav` and one more member, and unpacks them without tarfile's filters."""
    for method in ("extract", "extractall"):
        monkeypatch.delattr(tarfile.TarFile, method)

    def fetch(name, kind=tarfile.REGTYPE, link=""):
        first, second = tarfile.TarInfo("set/a.wav"), tarfile.TarInfo(name)
        first.size, second.type, second.linkname = 5, kind, link
        with tarfile.open(path := tmp_path / "served" / "set.tar.gz", "w:gz") as tar:
            tar.addfile(first, io.BytesIO(b"sound"))
            tar.addfile(second, io.BytesIO())
        files = {f"{server}/set.tar.gz": f"md5:{hashlib.md5(path.read_bytes()).hexdigest()}"}
        download(replace(PUBLIC_SETS["esc50"], files=files), tmp_path / "out" / "set")
        return tmp_path / "out" / "set"

    return fetch


@pytest.mark.parametrize(
    "member",
    [
        ("../../../escaped",),
        ("{tmp}/escaped",),
        ("set/escaped", tarfile.SYMTYPE, "../../.."),
        ("set/escaped", tarfile.LNKTYPE, "{tmp}/served/set.tar.gz"),
        ("set/escaped", tarfile.FIFOTYPE),
    ],
    ids=["parent", "absolute", "symbolic link", "hard link", "pipe"],
)
def test_a_member_cannot_leave_the_folder(fetch_tar, tmp_path, member):
    with pytest.raises(ToolError, match="escaped is not a file inside it"):
        fetch_tar(*(m.format(tmp=tmp_path) if isinstance(m, str) else m for m in member))
    assert not list(tmp_path.rglob("escaped")) and not (tmp_path / "out" / "set").exists()


def test_a_link_within_the_archive_becomes_a_copy(fetch_tar):
    copy = fetch_tar("set/b.wav", tarfile.SYMTYPE, "a.wav") / "b.wav"
    assert copy.read_bytes() == b"sound" and not copy.is_symlink()


def test_a_folder_that_cannot_be_made_is_refused_before_any_download(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "houghchip.classify.data.download._fetch", lambda *_: pytest.fail("fetched")
    )
    (tmp_path / "file").touch()
    result = cli("download", "esc50", "-o", tmp_path / "file" / "esc")
    assert result.exit_code == 2 and "file is not a folder" in result.stderr
