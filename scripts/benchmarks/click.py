"""Rounds on click, a Python project with about 2,400 tests."""

from __future__ import annotations

import json
from pathlib import Path

from .timing import HOOK, WORK, Case, commit, edit, in_turns, megabytes, replace, reset, row, run

PYTEST = ".venv/bin/python -m pytest -q -p no:cacheprovider --cov=src/click"
BY_HAND = f"pyright --pythonpath .venv/bin/python; ruff check --no-fix --no-cache; {PYTEST}"
EDITED = "src/click/formatting.py"
SETTINGS = "ralph: {loop: {completion: {coverage_threshold: 85}}}\n"
TYPE_ERROR = 'wrong: int = "text"\n'
NEW_TEST = 'def test_short_text():\n    assert click.wrap_text("one") == "one"\n'
# No test file is named after this one.
FAR_EDIT = ("src/click/exceptions.py", '_("Missing option")', '_("Absent option")')

# click's five errors under pyright, each mended without changing what the code does.
MENDS = [
    ("_compat.py", "not isatty(stream) and", "not isatty(t.cast(t.Any, stream)) and"),
    (
        "_compat.py",
        "kernel_output(stream)\n    return",
        "kernel_output(t.cast(t.Any, stream))\n    return",
    ),
    (
        "_compat.py",
        "    from ._winconsole import _get_windows_console_stream\n",
        '    _get_windows_console_stream = __import__("click._winconsole")._get_windows_console_stream\n',
    ),
    ("core.py", "required=required, help=help", "required=t.cast(bool, required), help=help"),
    ("testing.py", "io.BytesIO(input)", "io.BytesIO(t.cast(bytes, input))"),
]


def fresh_click() -> Path:
    click = WORK / "click-8.5.1"
    if not (click / ".git").exists():
        run(
            "python3 -m pip download -q --no-deps --no-binary :all: click==8.5.1 && tar xf click-8.5.1.tar.gz",
            WORK,
        )
        run(
            "python3 -m venv .venv && .venv/bin/pip install -q -e . pytest==9.2.0 pytest-cov==7.1.0",
            click,
        )
        for name, old, new in MENDS:
            replace(click / "src/click" / name, old, new)
        (click / "ralph.yaml").write_text(SETTINGS)
        (click / ".gitignore").write_text(".venv\n__pycache__\n.coverage\n")
        commit(click)
    reset(click)
    return click


def rounds() -> None:
    click = fresh_click()
    by_hand, cold = in_turns(click, Case(BY_HAND), Case("moai-loop check", before=fresh_click))
    row("The first, cold `check`", cold, by_hand, faster=1)
    red_rounds("", "")
    red_rounds("--since HEAD", ", under `--since`")

    reset(click)
    run("moai-loop --only completion --completion true", click)
    idle, status = in_turns(click, Case(HOOK, pause=0), Case("git status", pause=0), times=51)
    row("A hook with no active loop", idle, status, at_most=2)
    reset(click)


def edited(tail: str = "", old: str = "", new: str = "", file: str = EDITED) -> Path:
    """Puts click back as it was committed, but for one edit."""
    click = WORK / "click-8.5.1"
    for changed in run("git diff --name-only", click).split():
        (click / changed).write_text(run(f"git show HEAD:{changed}", click))
    text = (click / file).read_text()
    assert old in text, f"{file} does not hold {old!r}"
    edit(click / file, text.replace(old, new) + tail)
    return click


def red_rounds(flags: str, condition: str) -> None:
    click = fresh_click()
    run(f"moai-loop run Work --completion-promise DONE --max-iterations 0 {flags}", click, 1)

    def leave_a_test_failing() -> None:
        run(HOOK, edited(old='_("Usage:")', new='_("Usage;")'), 1)
        edited(old='_("Usage:")', new='_("Usage;")')

    def report_a_type_error() -> None:
        """This also leaves the loop with no failing test to try first."""
        run(HOOK, edited(TYPE_ERROR), 1)

    def leave_a_type_error() -> None:
        report_a_type_error()
        edited(TYPE_ERROR)

    def break_a_far_test() -> None:
        report_a_type_error()
        file, old, new = FAR_EDIT
        edited(old=old, new=new, file=file)

    by_hand, failing, error, unchanged, repeated, far = in_turns(
        click,
        Case(BY_HAND, before=edited),
        Case(HOOK, 1, says="[TEST]", before=leave_a_test_failing),
        Case(HOOK, 1, says="[ERROR]", before=leave_a_type_error),
        Case(HOOK, 1, says="[ERROR]", before=report_a_type_error),
        Case(HOOK, 1, says="[ERROR]", pause=0),
        Case(HOOK, 1, says="[TEST]", before=break_a_far_test),
    )
    row(f"A round with last round's test still failing{condition}", failing, by_hand, faster=30)
    row(f"A round after a type error{condition}", error, by_hand, faster=30)
    what = f"A round after an edit that breaks a test of another name{condition}"
    row(what, far, by_hand, faster=10)
    if not flags:
        row("A round with a type error and nothing changed", unchanged, by_hand, faster=1000)
        row("The same again, with no rest before it", repeated, by_hand, faster=1000)


def green_rounds() -> None:
    click = fresh_click()

    def compare(what: str, at_most: float, changes_tests: bool = False, flags: str = "") -> None:
        def finish_the_work() -> None:
            run(HOOK, edited(TYPE_ERROR), 1)
            edited()
            if changes_tests:
                tests = click / "tests/test_formatting.py"
                edit(tests, tests.read_text() + NEW_TEST)

        edited()
        run(f"moai-loop run Work --completion-promise DONE --max-iterations 0 {flags}", click, 1)
        green = Case(HOOK, 1, says="no gate was weakened", before=finish_the_work)
        ours, pytest = in_turns(click, green, Case(PYTEST))
        run("moai-loop cancel", click)
        row(what, ours, pytest, at_most=at_most)

    compare("A green round", 1.05)
    compare("A green round that also changed tests", 1.2, changes_tests=True)
    (WORK / "parallel.yaml").write_text(SETTINGS.replace("{loop", "{parallel_tests: true, loop"))
    flags = f"--config '{WORK}/parallel.yaml'"
    compare("A green round with `ralph.parallel_tests`", 0.75, flags=flags)
    reset(click)


def after_an_edit() -> None:
    click = fresh_click()
    payload = json.dumps({"tool_name": "Edit", "tool_input": {"file_path": EDITED}})
    run("moai-loop --only errors", click)
    ours, pyright = in_turns(
        click,
        Case("moai-loop hook post-edit", 2, before=lambda: edited(TYPE_ERROR), feed=payload),
        Case(f"pyright --pythonpath .venv/bin/python {EDITED}", 1),
        times=9,
    )
    row("`hook post-edit`, beside a cold pyright on that file", ours, pyright, faster=8)
    reset(click)


def memory() -> None:
    """Rounds with a type error take turns with rounds in which a test fails."""
    click = fresh_click()
    edited(old='_("Usage:")', new='_("Usage;")')
    run("moai-loop --max-iterations 0", click, 1)
    for turn in range(1, 501):
        edited(TYPE_ERROR if turn % 10 == 1 else "", '_("Usage:")', '_("Usage;")')
        run(HOOK, click, 1)
        if turn in (100, 300, 500):
            daemon, workers = megabytes(click)
            print(
                f"After {turn} rounds: daemon {daemon:.1f} MB, worker {workers:.1f} MB", flush=True
            )
    reset(click)
