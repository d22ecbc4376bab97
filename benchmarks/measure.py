"""Timing side by side: rivals take turns, and each keeps its median."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

HOUGHCHIP = (sys.executable, "-m", "houghchip")
#: A child's peak memory starts at its parent's, so a small process stands between.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss, time.perf_counter() - start)
"""


@dataclass(frozen=True)
class Row:
    what: str
    measured: str
    ratio: float
    at_least: float | None = None
    at_most: float | None = None

    def cells(self) -> list[str]:
        if self.at_least is not None:
            target, met = f"≥ {self.at_least:g}", self.ratio >= self.at_least
        elif self.at_most is not None:
            target, met = f"≤ {self.at_most:g}", self.ratio <= self.at_most
        else:
            return [self.what, self.measured, f"{self.ratio:.2f}", "", ""]
        return [self.what, self.measured, f"{self.ratio:.2f}", target, "met" if met else "MISSED"]


@dataclass(frozen=True)
class Cost:
    seconds: float  # of CPU time
    megabytes: float
    elapsed: float = 0


def some(files: list[Path], count: int) -> list[Path]:
    """So many of the files, evenly spread."""
    return [files[index * len(files) // count] for index in range(count)]


def median_seconds(rivals: Mapping[str, Callable[[], object]], runs: int) -> dict[str, float]:
    """CPU time on one thread of this process."""
    times: dict[str, list[float]] = {name: [] for name in rivals}
    with threadpool_limits(1):
        for _ in range(runs):
            for name, work in rivals.items():
                start = time.process_time()
                work()
                times[name].append(time.process_time() - start)
    return {name: statistics.median(own) for name, own in times.items()}


def run_process(*command: object, **environment: str) -> Cost:
    launch = [sys.executable, "-c", LAUNCHER, *map(str, command)]
    environment |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONUNBUFFERED": ""}  # as users have them
    done = subprocess.run(launch, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    seconds, resident, elapsed = map(float, done.stdout.split())
    return Cost(seconds, resident / (1e6 if sys.platform == "darwin" else 1e3), elapsed)


def median_costs(rivals: Sequence[Callable[[], Cost]], runs: int) -> list[Cost]:
    rounds = [[run() for run in rivals] for _ in range(runs)]
    return [
        Cost(*(statistics.median(getattr(c, part) for c in own) for part in vars(own[0])))
        for own in zip(*rounds, strict=True)
    ]
