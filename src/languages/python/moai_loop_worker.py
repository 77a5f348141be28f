"""Keeps pytest loaded, and forks a process for each run that is asked for on standard input.

It holds none of the project's code, so each run imports that afresh. A request is a line of JSON:
the arguments, and a file for the output. The answer is a line with the run's wait status.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import os
import runpy
import signal
import sys
import time


def preload() -> None:
    """Other plugins are left for pytest to load, since it rewrites them as it does so."""
    plugins = getattr(importlib.import_module("_pytest.config"), "default_plugins", ())
    for name in ("pytest", *(f"_pytest.{plugin}" for plugin in plugins), "coverage", "pdb"):
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    gc.freeze()


def is_stale(loaded_at: float) -> bool:
    """The project may be one of the packages that pytest itself imports."""
    files = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
    return any(os.stat(file).st_ctime >= loaded_at for file in files if file and file != __file__)


def become_pytest(arguments: list[str], output: str) -> None:
    os.setpgid(0, 0)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    log = os.open(output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.dup2(log, 1)
    os.dup2(log, 2)
    importlib.invalidate_caches()
    sys.argv[1:] = arguments
    runpy.run_module("pytest", run_name="__main__", alter_sys=True)
    sys.exit()


def wait_for(child: int) -> int:
    """Whatever the tests have left running ends with them, or with this process."""
    try:
        return os.waitpid(child, 0)[1]
    finally:
        with contextlib.suppress(OSError):
            os.killpg(child, signal.SIGKILL)


def main() -> None:
    # A file's time may lag behind the clock by a tick.
    loaded_at = time.time() - 0.02
    signal.signal(signal.SIGTERM, lambda _signal, _frame: sys.exit(1))
    preload()
    while line := sys.stdin.readline():
        if is_stale(loaded_at):
            return
        child = os.fork()
        if child == 0:
            become_pytest(*json.loads(line))
        print(wait_for(child), flush=True)


main()
