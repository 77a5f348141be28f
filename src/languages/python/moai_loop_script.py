"""Runs a project's own test script, such as manage.py, and logs the unittest tests that it runs.

The script builds its suite and its result as it likes. Whatever it tells its own result, the log
hears too.
"""

from __future__ import annotations

import argparse
import json
import os
import runpy
import sys
import unittest
from typing import Any, Callable

from moai_loop_unittest import Log, Result, each_test, log_end, unique_ids

EVENTS = (
    "startTest",
    "addSuccess",
    "addFailure",
    "addError",
    "addSubTest",
    "addSkip",
    "addExpectedFailure",
    "addUnexpectedSuccess",
)


def both(first: Callable[..., None], second: Callable[..., None]) -> Callable[..., None]:
    def call(*arguments: Any) -> None:
        first(*arguments)
        second(*arguments)

    return call


def log_suites(log: Log, only: set[str]) -> None:
    run_suite = unittest.TestSuite.run
    is_running = False

    def run(self: unittest.TestSuite, result: Any, debug: bool = False) -> Any:
        nonlocal is_running
        # Suites hold suites, and a test may run one of its own.
        if is_running:
            return run_suite(self, result, debug)
        tests = list(each_test(self))
        ids = unique_ids(tests, ".")
        if only:
            tests = [test for test in tests if only & {ids[id(test)], ids[id(test)].split("::")[0]}]
            self = unittest.TestSuite(tests)
        log.write("planned", ids=[ids[id(test)] for test in tests])
        logged = Result(log, tests, ids)
        for event in EVENTS:
            setattr(result, event, both(getattr(logged, event), getattr(result, event)))
        result.failfast = False
        is_running = True
        try:
            return run_suite(self, result, debug)
        finally:
            is_running = False

    unittest.TestSuite.run = run


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("plan")
    parser.add_argument("--moai-loop-log", required=True)
    parser.add_argument("--moai-loop-modules", default="")
    options = parser.parse_args()
    with open(options.plan, encoding="utf-8") as file:
        plan = json.load(file)
    log = Log(options.moai_loop_log)
    log_suites(log, set(plan["only"]))

    sys.argv = plan["command"]
    program: str = sys.argv[0]
    try:
        if program.endswith(".py"):
            sys.path[0] = os.path.dirname(os.path.abspath(program))
            runpy.run_path(program, run_name="__main__")
        else:
            runpy.run_module(program, run_name="__main__", alter_sys=True)
    finally:
        log_end(log, options.moai_loop_modules)


if __name__ == "__main__":
    main()
