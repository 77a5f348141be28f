"""Large projects and large reports, all generated."""

from __future__ import annotations

import shutil
import sys
import time
from functools import partial
from pathlib import Path

from .timing import HOOK, RUNS, WORK, Case, commit, edit, in_turns, megabytes, reset, row, run, show

# A child's peak counts what its parent held when it forked, so the parent must be small.
WITH_PEAK_KILOBYTES = f"""{sys.executable} -S -c '
import os, sys
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(usage.ru_maxrss)
sys.exit(status != 0)'"""


def many_files() -> None:
    for count in (5_000, 50_000):
        folder = WORK / f"files-{count}"
        if not (folder / ".git").exists():
            for number in range(count):
                file = folder / f"src/p{number // 100}/m{number}.py"
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(f"value = {number}\n")
            commit(folder)
        reset(folder)
        # A file is read again until its stamp is two seconds old, by git as by moai-loop.
        time.sleep(2)
        run("git status", folder)
        run("moai-loop --only completion --completion false --max-iterations 0", folder, 1)
        stored = int(run("du -sb .moai", folder).split()[0])
        write = partial(edit, folder / "src/p7/m700.py", "value = 0\n")
        rounds, status = in_turns(folder, Case(HOOK, 1, write), Case("git status"), times=9)
        added = (int(run("du -sb .moai", folder).split()[0]) - stored) / len(rounds)
        row(
            f"A round on {count:,} files with one edit, beside `git status`",
            rounds,
            status,
            at_most=4,
        )
        print(f"  It stores {added / 1000:.0f} KB. The daemon has {megabytes(folder)[0]:.0f} MB.")
        [seconds] = in_turns(folder, Case(HOOK, 1, partial(add_a_file, folder)))
        print(f"  A round after a new file takes {show(seconds)}.", flush=True)
        run("git clean -qf src", folder)
        reset(folder)


def add_a_file(folder: Path) -> None:
    (folder / f"src/p7/new{time.time_ns()}.py").write_text("value = 0\n")


def reports() -> None:
    folder = WORK / "reports"
    run("mkdir -p reports && git init -q reports", WORK)
    lines = "".join(f"DA:{line},{line % 7}\n" for line in range(1, 1001))
    for share in (10, 1):
        with open(folder / "big.lcov", "w") as file:
            file.writelines(
                f"SF:src/f{n}.c\n{lines}end_of_record\n" for n in range(23_500 // share)
            )
        case = '<testcase classname="suite.Case{0}" name="test_{0}"><system-out>ok</system-out></testcase>\n'
        cases = "".join(case.format(n) for n in range(200_000 // share))
        (folder / "big.xml").write_text(f"<testsuite>{cases}</testsuite>")
        for gate, name in (("coverage", "big.lcov"), ("tests", "big.xml")):
            command = f"moai-loop check --only {gate} --{gate}-report {name}"
            [seconds] = in_turns(folder, Case(command))
            printed = [run(f"{WITH_PEAK_KILOBYTES} {command}", folder) for _ in range(RUNS)]
            peak = max(int(text.split()[-1]) for text in printed) / 1024
            size = (folder / name).stat().st_size / 1e6
            print(f"{name}, {size:.0f} MB: {show(seconds)}, {peak:.0f} MB of memory", flush=True)
    shutil.rmtree(folder)
