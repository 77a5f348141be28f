"""Runs unittest tests, and logs what was planned and how each ended, a JSON object a line.

The log is the one that moai_loop_pytest.py writes, and tests have pytest's ids. So a project keeps
its ids if it moves from one runner to the other.
"""

from __future__ import annotations

import argparse
import fnmatch
import importlib
import json
import os
import re
import sys
import traceback
import unittest
from collections import Counter
from collections.abc import Iterator
from typing import Any

MAX_TEXT = 20_000
# Bound now, since a test may change folder.
PACKAGE_DIR = os.getcwd()


class Log:
    def __init__(self, path: str) -> None:
        # Bound now, since a test may replace these.
        self.file = open(path, "a", encoding="utf-8", buffering=1)  # noqa: SIM115
        self.encode = json.JSONEncoder().encode

    def write(self, event: str, **fields: object) -> None:
        self.file.write(self.encode({"event": event, **fields}) + "\n")

    def report(self, node_id: str, phase: str, outcome: str, error: str = "") -> None:
        text = short_traceback(error)[-MAX_TEXT:]
        self.write("report", id=node_id, phase=phase, outcome=outcome, traceback=text)


def relative(path: str) -> str:
    inside = os.path.relpath(os.path.join(PACKAGE_DIR, path), PACKAGE_DIR)
    return path if inside.startswith("..") else inside


def short_traceback(text: str) -> str:
    """Rewrites a traceback as pytest's --tb=short shows one, with E ahead of the message."""
    lines: list[str] = []
    in_frames = False
    for line in text.splitlines():
        frame = re.match(r'\s+File "(.*)", line (\d+)(?:, (in .*))?$', line)
        if line.startswith("Traceback (most recent call last)"):
            in_frames = True
        elif frame:
            in_frames = True
            lines.append(f"{relative(frame[1])}:{frame[2]}: {frame[3] or ''}")
        elif in_frames and line.startswith(" "):
            lines.append(line)
        elif line.strip():
            in_frames = False
            lines.append(f"E   {line}")
    return "\n".join(lines)


class Loader(unittest.TestLoader):
    """Finds the given files, whatever they are called. A load_tests keeps its own pattern."""

    def __init__(self, files: list[str], pattern: str) -> None:
        super().__init__()
        self.files = {os.path.abspath(file) for file in files}
        self.pattern = pattern

    def _match_path(self, path: str, full_path: str, pattern: str) -> bool:
        if pattern == self.pattern:
            # The loader has read a package's own file already, as it entered the folder.
            return path != "__init__.py" and os.path.abspath(full_path) in self.files
        return fnmatch.fnmatch(path, pattern)


def load(plan: dict[str, Any], log: Log) -> unittest.TestSuite:
    top: str = os.path.abspath(plan["top"])
    sys.path.insert(0, top)
    sys.path.extend(os.path.abspath(folder) for folder in plan["search_path"])
    suite = unittest.TestSuite()
    names = {os.path.relpath(file, top).split(os.sep)[0] for file in plan["files"]}
    for name in sorted(names):
        path = os.path.join(top, name)
        loader = Loader(plan["files"], plan["pattern"])
        try:
            if os.path.isdir(path):
                suite.addTest(loader.discover(path, plan["pattern"], top))
            else:
                module = importlib.import_module(name[: -len(".py")])
                suite.addTest(loader.loadTestsFromModule(module, pattern=plan["pattern"]))
        except unittest.SkipTest:
            log.report(relative(path), "collect", "skipped")
        except (Exception, SystemExit):
            log.report(relative(path), "collect", "failed", traceback.format_exc())
    return suite


def each_test(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for item in suite:
        if isinstance(item, unittest.TestSuite):
            yield from each_test(item)
        else:
            yield item


def stands_for_module(test: unittest.TestCase) -> bool:
    """The loader makes up a test for a module that fails or is skipped as it is imported."""
    return type(test).__module__ == "unittest.loader"


def node_id(test: unittest.TestCase, top: str) -> str:
    if stands_for_module(test):
        path = os.path.join(top, *test.id().split(".")[3:])
        return relative(f"{path}/__init__.py" if os.path.isdir(path) else f"{path}.py")
    doctest = getattr(test, "_dt_test", None)
    if doctest is not None:
        return f"{relative(doctest.filename or '')}::{doctest.name}"
    kind = type(test)
    file = relative(getattr(sys.modules.get(kind.__module__), "__file__", None) or kind.__module__)
    method = test.id().replace(f"{kind.__module__}.{kind.__qualname__}.", "", 1)
    return f"{file}::{kind.__name__}::{method}"


def unique_ids(tests: list[unittest.TestCase], top: str) -> dict[int, str]:
    """Returns ids by object identity, since load_tests may add one method many times."""
    seen: Counter[str] = Counter()
    ids: dict[int, str] = {}
    for test in tests:
        name = node_id(test, top)
        seen[name] += 1
        ids[id(test)] = name if seen[name] == 1 else f"{name}[{seen[name]}]"
    return ids


class Result(unittest.TestResult):
    def __init__(self, log: Log, tests: list[unittest.TestCase], ids: dict[int, str]) -> None:
        super().__init__()
        self.log = log
        self.tests = tests
        self.ids = ids

    def report(self, test: Any, outcome: str, error: str = "") -> None:
        test = getattr(test, "test_case", test)  # A subtest counts as its test.
        if id(test) in self.ids:
            phase = "collect" if stands_for_module(test) else "call"
            self.log.report(self.ids[id(test)], phase, outcome, error)
            return
        # What is left is a fixture, such as "setUpClass (module.Class)". It stands for its tests.
        fixture, _, scope = str(test.id()).rstrip(")").partition(" (")
        affected = [each for each in self.tests if scope in scopes(each)]
        is_setup = fixture.startswith("setUp")
        for each in affected if is_setup else affected[-1:]:
            self.log.report(self.ids[id(each)], "setup" if is_setup else "teardown", outcome, error)

    def startTest(self, test: unittest.TestCase) -> None:
        super().startTest(test)
        self.log.write("started", id=self.ids.get(id(test), test.id()))

    def addSuccess(self, test: unittest.TestCase) -> None:
        self.report(test, "passed")

    def addFailure(self, test: unittest.TestCase, err: Any) -> None:
        super().addFailure(test, err)
        self.report(test, "failed", self.failures[-1][1])

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        super().addError(test, err)
        self.report(test, "failed", self.errors[-1][1])

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: Any) -> None:
        if err is None:
            self.report(test, "passed")
        else:
            super().addError(test, err)
            self.report(test, "failed", f"{self.errors[-1][1]}\nin the subtest {subtest}")

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        self.report(test, "skipped")

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:
        self.report(test, "skipped")

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
        super().addUnexpectedSuccess(test)
        self.report(test, "failed", "It is marked as an expected failure, and it passed.")


def scopes(test: unittest.TestCase) -> tuple[str, str]:
    kind = type(test)
    return kind.__module__, f"{kind.__module__}.{kind.__qualname__}"


def log_end(log: Log, modules: str) -> None:
    """Says where each of the project's modules, named with commas between, was imported from."""
    files = {name: getattr(sys.modules.get(name), "__file__", None) for name in modules.split(",")}
    found = {name: os.path.realpath(file) for name, file in files.items() if file}
    log.write("imported", modules=found)
    log.write("finished")


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("plan")
    parser.add_argument("--moai-loop-log", required=True)
    parser.add_argument("--moai-loop-modules", default="")
    options = parser.parse_args()
    del sys.argv[1:]
    with open(options.plan, encoding="utf-8") as file:
        plan = json.load(file)
    log = Log(options.moai_loop_log)

    suite = load(plan, log)
    tests = list(each_test(suite))
    ids = unique_ids(tests, plan["top"])
    if plan["only"]:
        wanted = set(plan["only"])
        tests = [test for test in tests if wanted & {ids[id(test)], ids[id(test)].split("::")[0]}]
        suite = unittest.TestSuite(tests)
    log.write("planned", ids=[ids[id(test)] for test in tests])

    result = Result(log, tests, ids)
    suite.run(result)

    log_end(log, options.moai_loop_modules)
    return 0 if result.wasSuccessful() else 1


if __name__ == "__main__":
    sys.exit(main())
