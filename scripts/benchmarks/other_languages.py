"""Red rounds on a TypeScript, a Go and a Rust project, each beside the quickest command that
shows the same fault."""

from __future__ import annotations

import json
from dataclasses import dataclass

from .timing import HOOK, REPOSITORY, WORK, Case, commit, edit, in_turns, reset, row, run


@dataclass
class Subject:
    name: str
    # A script that puts the project into the current folder, which is empty.
    fetch: str
    file: str
    type_error: str
    checker: str
    # What to replace in the file, and with what, to make a test fail.
    fault: tuple[str, str]
    failing_test: str


# The published package has the tests of zod 3, and none of the settings that they need.
TSCONFIG = {
    "compilerOptions": {
        "strict": True,
        "noEmit": True,
        "skipLibCheck": True,
        "module": "nodenext",
        "types": ["node"],
    },
    "include": ["src"],
    "exclude": ["src/tests"],
}
MANIFEST = {
    "name": "zod",
    "type": "module",
    "exports": {"./v3": "./src/index.ts"},
    "scripts": {"test": "vitest run"},
    "devDependencies": {"typescript": "*", "vitest": "*"},
}

SUBJECTS = [
    Subject(
        name="zod",
        fetch=f"""npm pack -s zod@4.1.13 | xargs tar xzf && mv package/src/v3 src
            rm -r package ./*.tgz src/benchmarks src/tests/language-server*
            echo '{json.dumps(TSCONFIG)}' >tsconfig.json && echo '{json.dumps(MANIFEST)}' >package.json
            ln -s '{REPOSITORY}/target/tools/javascript/node_modules' .""",
        file="src/locales/en.ts",
        type_error='export const wrong: number = "text";\n',
        checker="node_modules/.bin/tsc",
        fault=("Invalid discriminator value", "Unknown discriminator value"),
        failing_test="node_modules/.bin/vitest run src/tests/discriminated-unions.test.ts",
    ),
    Subject(
        name="chi",
        fetch="""apt-get -qq download golang-github-go-chi-chi-dev && dpkg -x ./*.deb unpacked
            mv unpacked/usr/share/gocode/src/github.com/go-chi/chi/* .
            rm -r unpacked ./*.deb _examples""",
        file="mux.go",
        type_error='\nvar Wrong int = "text"\n',
        checker="go build .",
        fault=("w.WriteHeader(405)", "w.WriteHeader(406)"),
        failing_test="go test -count=1 -run '^TestMuxBasic$' .",
    ),
    Subject(
        name="semver",
        fetch="""cargo init -q --lib --vcs none --name fetch fetch && cd fetch
            printf 'semver = "=1.0.27"\\n[workspace]\\n' >>Cargo.toml && cargo vendor -q && cd ..
            mv fetch/vendor/semver/* . && rm -r fetch benches Cargo.lock
            sed -i '/^\\[\\[bench/,/^$/d' Cargo.toml && printf '\\n[workspace]\\n' >>Cargo.toml
            cargo test -q --no-run""",
        file="src/error.rs",
        type_error='pub const WRONG: u8 = "text";\n',
        checker="cargo check",
        fault=("empty string, expected", "no text, expected"),
        failing_test="cargo test --test test_version -- --exact test_parse",
    ),
]


def rounds() -> None:
    for subject in SUBJECTS:
        measure(subject)


def measure(subject: Subject) -> None:
    project = WORK / subject.name
    if not (project / ".git").exists():
        run(f"rm -rf {subject.name} && mkdir {subject.name}", WORK)
        run(f"set -e\n{subject.fetch}", project)
        (project / ".gitignore").write_text("node_modules\ntarget\n")
        commit(project)
    reset(project)
    file = project / subject.file
    source = file.read_text()
    run("moai-loop run Work --completion-promise DONE --max-iterations 0", project, 1)

    def compare(what: str, text: str, label: str, by_hand: str) -> None:
        def write() -> None:
            edit(file, text, "//")

        cases = [
            Case(HOOK, 1, says=label, before=write),
            Case(f"! {by_hand}", before=write),
        ]
        # The first run of each fills its caches.
        in_turns(project, *cases, times=1)
        ours, theirs = in_turns(project, *cases)
        row(f"{subject.name}: {what}, beside `{by_hand}`", ours, theirs, at_most=1.5)

    compare("a test still fails", source.replace(*subject.fault), "TEST", subject.failing_test)
    compare("a type error", source + subject.type_error, "ERROR", subject.checker)
    reset(project)
