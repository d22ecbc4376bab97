"""The golden model against another back end."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from numpy.typing import ArrayLike

from houghchip import audio, store
from houghchip.audio import AudioError, NothingToHear, Recording
from houghchip.backends import open_backend
from houghchip.hw.board.boardfile import Board
from houghchip.model.backend import Backend
from houghchip.model.config import ChipConfig
from houghchip.model.design import Design
from houghchip.model.edges import as_samples
from houghchip.model.errors import InputError
from houghchip.model.recogniser import FrontEnd, Recogniser
from houghchip.sim.check.comparison import Comparison, compare_stream
from houghchip.sim.check.stretch import Source, Stretch
from houghchip.sim.check.waveform import write_waveform
from houghchip.sim.rtl.backend import RtlBackend
from houghchip.sim.rtl.cxxrtl import package_source
from houghchip.workers import Workers

if TYPE_CHECKING:
    from houghchip.classify.base.model import Model

log = logging.getLogger("houghchip")


class Part(NamedTuple):
    """What a kind of design is called in a report, and what is counted of its results."""

    name: str
    unit: str


PARTS: dict[type, Part] = {
    ChipConfig: Part("array", "edge"),
    FrontEnd: Part("front end", "frame"),
    Recogniser: Part("recogniser", "step"),
}


def compare(
    samples: ArrayLike,
    config: ChipConfig | None = None,
    *,
    backend: str | Backend = "rtl",
    port: str | None = None,
    waveform: store.PathLike | None = None,
    start: float | None = None,
    end: float | None = None,
) -> Comparison:
    """Compare a back end's edges with those of the golden model, bit for bit.

    Parameters
    ----------
    samples : array_like [shape=(n,)]
        Integers from -32768 to 32767, at `config.sample_rate`, as `houghchip.load` gives them.
    config : ChipConfig, optional
        The array. The default is `ChipConfig()`.
    backend : {"rtl", "board", "fast", "golden"} or Backend
        What is checked. "rtl" needs a C++ compiler, and compiles the array on first use.
    port : str, optional
        The serial port of the "board" back end.
    waveform : path, optional
        A VCD file to write, with every signal around the first mismatch or, if there is none,
        around the first edge. Only the "rtl" back end has a waveform.
    start, end : float, optional
        The stretch that the waveform shows instead, in seconds. All of `samples` are compared.

    Returns
    -------
    Comparison
        `equal` says whether the edges are the same, `first_mismatch` where they are not, and
        `compared` how many there were. If neither side has an edge, a warning is logged.

    Raises
    ------
    InputError
        If `samples` are not one channel of 16-bit integers, `port` or `waveform` does not
        apply to the back end, or the stretch has no waveform or no samples.
    ToolError
        If the compiler, the simulator or the board fails, or the board holds another design.
    """
    config, chunks = config or ChipConfig(), [as_samples(samples)]
    stretch = Stretch(start, end)
    if stretch != Stretch() and waveform is None:
        raise InputError("start and end apply to a waveform: name its file")
    with open_backend(backend, port) as opened:
        rtl = None if waveform is None else require_rtl(opened, "a waveform")
        result = compare_stream(config, lambda: chunks, opened)
        if rtl and waveform is not None:
            write_waveform(waveform, config, lambda: chunks, rtl, result, stretch)
    if not result.compared:
        log.warning(result)
    return result


def require_rtl(backend: Backend, feature: str) -> RtlBackend:
    """Return `backend`, or raise InputError if it is not the rtl one, which `feature` needs."""
    if not isinstance(backend, RtlBackend):
        raise InputError(f"only the rtl back end has {feature}, and this is {backend.name}")
    return backend


@dataclass(frozen=True)
class FileCheck:
    """Compares one recording, in this process or in a worker's."""

    design: Design
    backend: Backend
    #: Whether the recording keeps its level, instead of being brought to full scale.
    raw: bool = False

    def source(self, path: Path) -> Source:
        return partial(Recording(path).chunks, self.design.sample_rate, raw=self.raw)

    def __call__(self, path: Path) -> Comparison | str:
        """Return the result, or the reason why the file cannot be read."""
        try:
            return compare_stream(self.design, self.source(path), self.backend)
        except (AudioError, NothingToHear) as error:
            return str(error)


def checks_of(
    model: "Model", backend: Backend, raw: bool = False, board: Board | None = None
) -> dict[str, FileCheck]:
    """Return a check for each part of `model` that runs on the chip, by the part's name.

    With `board`, raises InputError unless that board has room for each part.
    """
    from houghchip.hw.board.circuits import Circuit

    designs = model.designs
    if board:
        for design in designs:
            Circuit(board, design).require_room()
    if not model.is_for_chip:
        log.info("This model's features, scores and label are the host's.")
    return {PARTS[type(each)].name: FileCheck(each, backend, raw) for each in designs}


class Regression:
    """One check of many recordings. Iterating runs it, and yields each file with its result.

    A file that cannot be read has the reason in place of a result. With `resume`, a file that
    this very RTL has passed before is not run again; that is the default on a cluster. Raises
    InputError if `workers` or `resume` asks for what the check's back end cannot do.
    """

    def __init__(
        self, check: FileCheck, paths: Iterable[Path], workers: Workers, resume: bool | None = None
    ) -> None:
        if not check.backend.parallel:
            if workers.jobs or workers.scheduler:
                raise InputError(
                    "--jobs and --scheduler apply to the golden, fast and rtl back ends: a board "
                    "takes one file at a time"
                )
            workers = replace(workers, jobs=1)
        if resume is None:
            resume = bool(workers.scheduler) and isinstance(check.backend, RtlBackend)
        self._resumed = require_rtl(check.backend, "--resume") if resume else None
        self.check, self.paths, self.workers = check, list(paths), workers
        self.results: dict[Path, Comparison] = {}
        self.unreadable = 0

    def __iter__(self) -> Iterator[tuple[Path, Comparison | str]]:
        for path, result in self._run():
            if isinstance(result, str):
                self.unreadable += 1
            else:
                self.results[path] = result
            yield path, result

    @property
    def different(self) -> int:
        """The number of files so far on which the back end and the golden model differ."""
        return sum(not result.equal for result in self.results.values())

    def __str__(self) -> str:
        results = self.results.values()
        empty = sum(result.equal and not result.compared for result in results)
        what = PARTS[type(self.check.design)].unit
        return (
            f"{len(results)} files, {sum(result.compared for result in results)} {what}s compared: "
            f"{len(results) - self.different - empty} equal, {self.different} different, "
            f"{empty} with no {what}"
        )

    def write_waveform(self, output: Path, stretch: Stretch) -> tuple[Path, range]:
        """Write the waveform of a file that differs or, failing that, of one with a result.

        Returns the file, and the samples of it that the waveform shows.
        """
        path, result = min(self.results.items(), key=lambda x: (x[1].equal, not x[1].compared))
        rtl, source = require_rtl(self.check.backend, "a waveform"), self.check.source(path)
        return path, write_waveform(output, self.check.design, source, rtl, result, stretch)

    def _run(self) -> Iterator[tuple[Path, Comparison | str]]:
        self.check.backend.prepare(self.check.design)
        cache, keys = store.Cache("compared"), self._keys()
        entries = {path: cache.get(key) for path, key in keys.items()}
        passed = {path: entry for path, entry in entries.items() if entry}
        if passed:
            log.info(
                f"{len(passed)} of {len(self.paths)} files passed in an earlier run, and are not "
                "rerun."
            )
        for path, entry in passed.items():
            yield path, msgspec.json.decode(entry, type=Comparison)

        left = [path for path in self.paths if path not in passed]
        absolute = [path.absolute() for path in left]  # a worker has a working folder of its own
        for index, result in self.workers.map(self.check, absolute, "Files", may_be_quick=True):
            if left[index] in keys and not isinstance(result, str) and result.equal:
                cache.put(keys[left[index]], msgspec.json.encode(result))
            yield left[index], result

    def _keys(self) -> dict[Path, str]:
        """Return a hash for each file, of all that its result depends on, if the run resumes."""
        if not self._resumed:
            return {}
        reading = sorted(Path(audio.__file__).parent.rglob("*.py"))
        design, code = self.check.design, (package_source(), list(map(store.file_digest, reading)))
        setting = store.digest(self._resumed.fingerprint(design), code, design, self.check.raw)
        return {p: store.digest(setting, store.file_digest(p)) for p in self.paths if p.is_file()}
