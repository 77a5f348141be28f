"""Runs commands, times them, and prints the rows of the table."""

from __future__ import annotations

import json
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
WORK = REPOSITORY / "target/bench"
BINARY = WORK / "bin/moai-loop"
HOOK = "moai-loop hook stop"
RUNS = 5


def run(command: str, folder: Path, expect: int | None = 0, feed: str = "") -> str:
    done = subprocess.run(
        command, shell=True, cwd=folder, input=feed, capture_output=True, text=True
    )
    if expect is not None and done.returncode != expect:
        sys.exit(f"`{command}` exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


@dataclass
class Case:
    command: str
    expect: int | None = 0
    # What is done ahead of each run, and is not timed.
    before: Callable[[], object] = lambda: None
    feed: str = ""
    # What it must print, to show that it did the work that is meant.
    says: str = ""
    # Time for a server to finish what the last case left it doing.
    pause: float = 0.5

    def seconds(self, folder: Path) -> float:
        self.before()
        time.sleep(self.pause)
        started = time.perf_counter()
        printed = run(self.command, folder, self.expect, self.feed)
        seconds = time.perf_counter() - started
        if self.says not in printed:
            sys.exit(f"`{self.command}` did not say {self.says!r}:\n{printed}")
        return seconds


def in_turns(folder: Path, *cases: Case, times: int = RUNS) -> list[list[float]]:
    """The seconds of each case's runs. The cases take turns, since a machine's speed drifts."""
    seconds: list[list[float]] = [[] for _ in cases]
    for _ in range(times):
        for case, own in zip(cases, seconds, strict=True):
            own.append(case.seconds(folder))
    return seconds


def show(seconds: list[float]) -> str:
    """The median, with the range."""
    return f"{statistics.median(seconds):.3g} s ({min(seconds):.3g} to {max(seconds):.3g})"


def row(
    what: str, ours: list[float], theirs: list[float], faster: float = 0, at_most: float = 0
) -> None:
    ratio = statistics.median(ours) / statistics.median(theirs)
    if faster:
        ratio = 1 / ratio
    is_met = ratio >= faster if faster else ratio <= at_most
    words = (
        f"{ratio:.1f} times faster | {faster:g}"
        if faster
        else f"{ratio:.2f} times | at most {at_most:g}"
    )
    print(
        f"| {what} | {show(ours)} | {show(theirs)} | {words} | {'met' if is_met else 'MISSED'} |",
        flush=True,
    )


def replace(file: Path, old: str, new: str) -> None:
    text = file.read_text()
    assert old in text, f"{file} does not hold {old!r}"
    file.write_text(text.replace(old, new))


def commit(folder: Path) -> None:
    identity = "-c user.name=bench -c user.email=bench@example.invalid"
    run(f"git init -q && git add -A && git {identity} commit -qm start", folder)


def reset(project: Path) -> None:
    """Undoes every edit, and forgets every loop and everything that was cached."""
    run("moai-loop daemon stop && git checkout -q . && rm -rf .moai .git/moai-loop", project)
    shutil.rmtree(WORK / "cache", ignore_errors=True)


def edit(file: Path, text: str, comment: str = "#") -> None:
    """Writes the text with a comment that no earlier edit had."""
    file.write_text(f"{text}{comment} edited at {time.time()}\n")


def megabytes(project: Path) -> tuple[float, float]:
    """The memory of the daemon, and that of its test workers."""
    pid = json.loads(run("moai-loop daemon status --format json", project))["daemon"]["pid"]
    children = run(f"ps -o rss=,args= --ppid {pid}", project, None).splitlines()
    workers = sum(int(line.split()[0]) for line in children if "moai_loop_worker" in line)
    return int(run(f"ps -o rss= -p {pid}", project)) / 1024, workers / 1024
