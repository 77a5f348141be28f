"""A pytest plugin that logs what was planned and how each test ended, a JSON object a line.

JUnit cannot show that a run stopped early, or which copy of the project was imported.
"""

from __future__ import annotations

import json
import os
import sys
import time
from collections import defaultdict
from collections.abc import Generator
from typing import Any

import pytest

MAX_TEXT = 20_000
# In a run that may stop early, later failures get no traceback. Each takes pytest a while to write.
MOST_TRACEBACKS = 10
# In such a run, no test starts later than this after the first failure.
GRACE_SECONDS = 0.5

# This is set here and not by a variable, so that it does not reach what the tests start.
if "MOAI_LOOP_BYTECODE" in os.environ:
    sys.pycache_prefix = os.environ["MOAI_LOOP_BYTECODE"]
    sys.dont_write_bytecode = False


class Recorder:
    def __init__(self, config: pytest.Config, log: str, modules: list[str]) -> None:
        self.config = config
        self.modules = modules
        # Bound now, since a test may replace these or change folder.
        self.file = open(log, "a", encoding="utf-8", buffering=1)  # noqa: SIM115
        self.encode = json.JSONEncoder().encode
        self.clock = time.monotonic
        self.started = self.clock()
        self.first_failure: float | None = None
        self.seconds_by_file: dict[str, float] = defaultdict(float)
        self.is_worker = hasattr(config, "workerinput")

    def write(self, event: str, **fields: object) -> None:
        # Under xdist the controller hears of every test, and only a worker knows its imports.
        if not self.is_worker or event == "imported":
            self.file.write(self.encode({"event": event, **fields}) + "\n")

    # pytest's type for an id differs between its versions.
    def name(self, node_id: Any) -> str:
        return str(self.config.cwd_relative_nodeid(node_id))

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.write("planned", ids=[self.name(item.nodeid) for item in session.items])

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self.write("planned", ids=[self.name(each) for each in ids])

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None]:
        started = self.clock()
        yield
        self.seconds_by_file[self.file_of(collector)] += self.clock() - started

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> Generator[None]:
        started = self.clock()
        yield
        self.seconds_by_file[self.file_of(item)] += self.clock() - started
        stop_after: float | None = self.config.option.moai_loop_stop_after
        if stop_after is None or self.is_worker or not item.session.testsfailed:
            return
        if item.session.testsfailed >= MOST_TRACEBACKS:
            self.config.option.tbstyle = "no"
        now = self.clock()
        if self.first_failure is None:
            self.first_failure = now
        if nextitem is None or now - self.started <= stop_after:
            return
        is_between_files = self.file_of(nextitem) != self.file_of(item)
        if is_between_files or now - self.first_failure > GRACE_SECONDS:
            self.write("stopped")
            item.session.shouldfail = "the other tests are deferred"

    def file_of(self, node: pytest.Item | pytest.Collector) -> str:
        return str(node.nodeid).partition("::")[0]

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.write("started", id=self.name(nodeid))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.pytest_runtest_logreport(report)

    def pytest_runtest_logreport(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        crash = getattr(report.longrepr, "reprcrash", None)
        self.write(
            "report",
            id=self.name(report.nodeid),
            phase=report.when,
            outcome=report.outcome,
            message=getattr(crash, "message", "")[:MAX_TEXT],
            traceback=report.longreprtext[-MAX_TEXT:] if report.failed else "",
        )

    def pytest_sessionfinish(self) -> None:
        files = {name: getattr(sys.modules.get(name), "__file__", None) for name in self.modules}
        found = {name: os.path.realpath(file) for name, file in files.items() if file}
        self.write("imported", modules=found)
        seconds = {self.name(file): each for file, each in self.seconds_by_file.items()}
        self.write("timed", seconds=seconds)
        self.write("finished")

    def pytest_unconfigure(self) -> None:
        self.file.close()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--moai-loop-log")
    parser.addoption("--moai-loop-stop-after", type=float)
    parser.addoption("--moai-loop-modules", default="")


def pytest_configure(config: pytest.Config) -> None:
    log: str | None = config.option.moai_loop_log
    if log:
        modules: str = config.option.moai_loop_modules
        config.pluginmanager.register(Recorder(config, log, modules.split(",")))
