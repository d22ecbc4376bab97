"""Fetches the public data sets, and checks them against their published checksums."""

import logging
import shutil
import tarfile
import tempfile
import zipfile
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pooch

from houghchip import store
from houghchip.model.errors import ToolError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PublicSet:
    title: str
    makers: str
    licence: str
    size: str
    #: Checksums by address.
    files: dict[str, str]


def _nsynth(part: str, notes: str, size: str, sha256: str) -> PublicSet:
    address = f"http://download.magenta.tensorflow.org/datasets/nsynth/nsynth-{part}.jsonwav.tar.gz"
    return PublicSet(
        f"NSynth, {part} part, {notes} notes",
        "Engel, Resnick, Roberts, Dieleman, Eck, Simonyan and Norouzi",
        "CC BY 4.0",
        size,
        {address: f"sha256:{sha256}"},
    )


_TINYSOL = "https://zenodo.org/record/3685367/files"
_ESC50_COMMIT = "33c8ce9eb2cf0b1c2f8bcf322eb349b6be34dbb6"  # a branch's archive keeps changing
PUBLIC_SETS = {
    "tinysol": PublicSet(
        "TinySOL, 2,913 notes",
        "Ircam; Cella and others",
        "CC BY 4.0",
        "about 1 GB",
        {
            f"{_TINYSOL}/TinySOL.tar.gz?download=1": "md5:36030a7fe389da86c3419e5ee48e3b7f",
            f"{_TINYSOL}/TinySOL_metadata.csv?download=1": "md5:a86c9bb115f69e61f2f25872e397fc4a",
        },
    ),
    "nsynth-test": _nsynth(
        "test",
        "4,096",
        "350 MB",
        "0f9ba5d62beba9ec4612f918d19f5e87a681822f1c566124f05fe8b27a51934c",
    ),
    "nsynth-valid": _nsynth(
        "valid",
        "12,678",
        "1.1 GB",
        "00dea2645fbe0069258567da30807a90825e0bab54c077d6481f253096c4e2a0",
    ),
    "nsynth-train": _nsynth(
        "train",
        "289,205",
        "23.8 GB",
        "15c5100fc40c3a262f9b42707c15ffed30b8fec58c0d9b88d4136f6cb1fddefe",
    ),
    "esc50": PublicSet(
        "ESC-50, 2,000 clips",
        "Piczak",
        "CC BY-NC 3.0 (non-commercial); its ESC-10 part CC BY 3.0",
        "about 600 MB",
        {
            f"https://github.com/karolpiczak/ESC-50/archive/{_ESC50_COMMIT}.zip": (
                "md5:071b44018315e034b2c6e8064543d19c"
            )
        },
    ),
    "urbansound8k": PublicSet(
        "UrbanSound8K, 8,732 clips",
        "Salamon, Jacoby and Bello",
        "CC BY-NC 3.0 (non-commercial)",
        "about 6 GB",
        {
            "https://zenodo.org/record/1203745/files/UrbanSound8K.tar.gz?download=1": (
                "md5:9aa69802bbf37fb986f71ec1483a196e"
            )
        },
    ),
}


def download(
    public: PublicSet, target: Path, *, mirror: str | None = None, progress: Any = False
) -> None:
    """Fetch and unpack into `target`, which appears only when it is whole.

    `mirror` is an address that holds the same files by name. `progress` is pooch's.
    """
    store.require_replaceable(target)
    # Checked archives outlive a failed run, so that the next one need not fetch them again.
    archives = target.with_name(f".{target.name}-archives")
    store.require_writable(archives)
    pooch.get_logger().setLevel(logging.WARNING)
    files = [
        _fetch(address, checksum, archives, mirror, progress)
        for address, checksum in public.files.items()
    ]
    log.info("Unpacking")
    with tempfile.TemporaryDirectory(dir=archives) as scratch:
        unpacked = Path(scratch, "set")
        unpacked.mkdir()
        for file in files:
            _unpack(file, unpacked)
        entries = list(unpacked.iterdir())
        (entries[0] if len(entries) == 1 and entries[0].is_dir() else unpacked).replace(target)
    shutil.rmtree(archives)


def _fetch(address: str, checksum: str, folder: Path, mirror: str | None, progress: Any) -> Path:
    name = Path(urlsplit(address).path).name
    address = f"{mirror.rstrip('/')}/{name}" if mirror else address
    log.info("Fetching %s", address)
    # Zenodo has turned away the default name of the HTTP library.
    headers = {"User-Agent": f"houghchip/{version('houghchip')}"}
    downloader = pooch.HTTPDownloader(progressbar=progress, headers=headers)
    try:
        return Path(pooch.retrieve(address, checksum, name, folder, downloader=downloader))
    except OSError as error:
        raise ToolError(f"cannot fetch {address}: {error}") from None
    except ValueError as error:
        raise ToolError(f"{name} was not kept: {error}") from None


def _unpack(file: Path, folder: Path) -> None:
    if file.suffix == ".zip":
        with zipfile.ZipFile(file) as archive:
            archive.extractall(folder)
    elif file.suffix == ".gz":
        with tarfile.open(file) as tar:
            for member in tar:
                _extract(tar, member, folder.resolve())
    else:
        shutil.copy(file, folder)


def _extract(tar: tarfile.TarFile, member: tarfile.TarInfo, folder: Path) -> None:
    """Write a plain file inside `folder`, never a link. Python before 3.11.4 has no such filter."""
    if member.isdir():
        return
    path = (folder / member.name).resolve()
    try:
        content = tar.extractfile(member)  # of a link, the content of the member that it names
    except KeyError:
        content = None
    if not (content and path.is_relative_to(folder)):
        raise ToolError(f"the archive was not unpacked: {member.name} is not a file inside it")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        shutil.copyfileobj(content, file)
