"""Saves and loads model files. They hold JSON and arrays, so reading one runs none of its code."""

import os
import zipfile
import zlib
from pathlib import Path

from msgspec import ValidationError

from houghchip.classify.base.model import Model
from houghchip.classify.modelfile import format1, format2
from houghchip.classify.modelfile.archive import Reader, Writer, without_optional
from houghchip.model.errors import InputError

FORMAT, VERSION = "houghchip model", 2
SHIPPED = Path(__file__).parents[1] / "shipped"
SUFFIX = ".hcm"


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write `model` to `path`, whole or not at all. The same model gives the same bytes."""
    writer = Writer()
    stored = without_optional(writer.put(format2.encode(model)))
    writer.save({"format": FORMAT, "version": VERSION, "model": stored}, path)


def load_model(name: str | os.PathLike[str] = "instruments") -> Model:
    """Read a model file of any released format.

    Parameters
    ----------
    name : path or str
        A model file, or a shipped model: "instruments", "pitch", "words", "sounds", "hough11" or
        "speech_music".

    Returns
    -------
    Model

    Raises
    ------
    ValueError
        If the file is missing, damaged, of a later format, or unpacks to more than 2 GiB.
    """
    shipped = {path.stem: path for path in sorted(SHIPPED.glob(f"*{SUFFIX}"))}
    path = Path(name) if Path(name).is_file() else shipped.get(os.fspath(name))
    if not path:
        raise InputError(f"{name}: no such model file; those shipped are {', '.join(shipped)}")
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(Reader(archive))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError),
        *(AttributeError, RuntimeError, ArithmeticError, MemoryError, ValidationError),
    ) as error:
        raise InputError(f"{name} is not a houghchip model, or is damaged ({error})") from None


def _read(reader: Reader) -> Model:
    index = reader.index
    if index["format"] != FORMAT:
        raise ValueError("another format")
    if index["version"] not in (1, VERSION):
        raise InputError(
            f"it has format version {index['version']}, and this houghchip reads up to {VERSION}: "
            "upgrade houghchip"
        )
    stored = format1.upgrade(index["model"]) if index["version"] == 1 else index["model"]
    return format2.decode(stored, reader)
