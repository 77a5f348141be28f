use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use rstest::rstest;

use super::*;
use crate::config::catalog::Purpose;
use crate::model::{Entry, Hash};

/// The checks and tests that a file declares, in a project with a few other files.
fn found(path: &str, text: &str) -> Vec<String> {
    let mut texts: BTreeMap<Utf8PathBuf, &str> = BTreeMap::from([(path.into(), text)]);
    texts.extend(
        ["src/a.py", "src/b.py", "tests/test_a.py", "web/a.js"].map(|path| (path.into(), "")),
    );
    texts.insert(
        "scripts/check".into(),
        "#!/bin/sh -e\nexport FILES=\"src tests\"\n${PREFIX}mypy $FILES\n",
    );
    texts.insert("scripts/install-tools".into(), "#!/bin/sh\nget-tools\nmypy src\n");
    texts.insert(
        "scripts/test".into(),
        "#!/bin/sh\nsuite() { ./own-runner; return; }\nscripts/install-tools\nHOST=$(probe)\n\
         shift\n$TOOL --version\ntar xf data.tar\nsuite\npytest\n",
    );
    let entry = Entry { hash: Hash::default(), role: Role::Source };
    let tree = Tree::new("/p".into(), texts.keys().map(|path| (path.clone(), entry)).collect());
    let read = |path: &Utf8Path| texts.get(path).map(|text| text.to_string());
    let mut all = invocations(&tree, &["".into()], &read);
    all.retain(|found| found.command.purpose() != Purpose::Acts);
    let show = |found: &Invocation| {
        let mut words =
            Vec::from_iter(found.vars.iter().map(|(name, value)| format!("{name}={value}")));
        words.extend([found.command.start.clone(), found.arguments()].concat());
        let place = if found.dir == "" { String::new() } else { format!(" in {}", found.dir) };
        let services = if found.needs_services { " (services)" } else { "" };
        format!("{}: {}{place}{services}", found.script, words.join(" "))
    };
    all.iter().map(show).collect()
}

#[rstest]
#[case("lint", "node lint.js", true)]
#[case("check", "! grep -r TODO src", true)]
#[case("lint", "sort -c words.txt", true)]
#[case("check", "./app", false)]
#[case("types", "wrangler types", false)]
#[case("lint", "shfmt -w .", false)]
#[case("check", "generate-api -o src/api.ts", false)]
#[case("check", "npx other-tool | sort", false)]
#[case("lint", "shellcheck $(git ls-files '*.sh')", false)]
#[case("lint", "black --check $FILES", false)]
#[case("check", "tsc -b", false)]
fn a_command_is_run_only_if_it_is_whole_and_writes_nothing(
    #[case] name: &str,
    #[case] command: &str,
    #[case] expected: bool,
) {
    let entry = Entry { hash: Hash::default(), role: Role::Config };
    let tree = Tree::new("/p".into(), [("package.json".into(), entry)].into());
    let read = |_: &Utf8Path| Some(serde_json::json!({"scripts": {name: command}}).to_string());
    assert_eq!(
        invocations(&tree, &["".into()], &read)[0].runnable != super::Runnable::No,
        expected
    );
}

#[rstest]
#[case("scripts/test --fast", "scripts/test --fast")]
#[case("bash scripts/test", "bash scripts/test")]
#[case("cd scripts && ./test", "(cd scripts && ./test)")]
#[case("own-runner", "npm run test")]
fn a_line_of_a_shell_script_is_turned_on_as_the_script_is_started(
    #[case] command: &str,
    #[case] expected: &str,
) {
    let manifest = serde_json::json!({"scripts": {"test": command}}).to_string();
    let texts = BTreeMap::from([
        ("package.json", manifest.as_str()),
        ("scripts/test", "#!/bin/sh\nown-runner data\n"),
    ]);
    let entry = Entry { hash: Hash::default(), role: Role::Config };
    let tree = Tree::new("/p".into(), texts.keys().map(|path| (path.into(), entry)).collect());
    let read = |path: &Utf8Path| texts.get(path.as_str()).map(|text| text.to_string());
    assert_eq!(invocations(&tree, &["".into()], &read)[0].turn_on_command("npm"), expected);
}

#[rstest]
#[case(r#""lint": "eslint --fix -f stylish . --ext .js,.ts""#, &["lint: eslint . --ext .js,.ts"])]
#[case(r#""lint": "prettier --write . && tsc -b""#, &["lint: prettier --check .", "lint: tsc -b"])]
#[case(r#""format": "prettier --write .", "lint:fix": "xo --fix""#, &[])]
#[case(r#""format:check": "cross-env A=1 npx prettier -c web""#, &["format:check: A=1 prettier --check web"])]
#[case(r#""test:e2e": "jest -c e2e.json""#, &["test:e2e: jest -c e2e.json (services)"])]
#[case(r#""check": "(cd web && pnpm eslint *.js) && tsc""#, &["check: eslint a.js in web", "check: tsc"])]
#[case(r#""lint": "eslint . || true", "release": "eslint . && np""#, &[])]
fn package_scripts(#[case] scripts: &str, #[case] expected: &[&str]) {
    assert_eq!(found("package.json", &format!("{{\"scripts\": {{{scripts}}}}}")), expected);
}

#[rstest]
#[case("tox.ini", "[testenv]\nsetenv =\n  TZ = UTC\n  T = {envtmpdir}\ncommands =\n  pytest --basetemp={envtmpdir} \\\n    {posargs:tests}\n  lint: flake8 src\n  - pylint src\n",
    &["testenv: TZ=UTC pytest tests", "lint: TZ=UTC flake8 src"])]
#[case("tox.ini", "[testenv:types]\ncommands = {envpython} -m mypy --cache-dir {envtmpdir} {toxinidir}/src\n", &["types: mypy ./src"])]
#[case("tox.ini", "[testenv]\ncommands = coverage run --source src -m unittest discover -p *_test.py", &["testenv: unittest discover -p *_test.py"])]
#[case("pyproject.toml", "[tool.tox.env_run_base]\ncommands = [['pytest', {replace = 'posargs', default = ['tests']}]]", &["testenv: pytest tests"])]
#[case("pyproject.toml", "[tool.hatch.envs.lint.scripts]\ntyping = 'mypy {args:src}'\nfmt = ['ruff check --fix']", &["lint:fmt: ruff check", "lint:typing: mypy src"])]
#[case("pyproject.toml", "[tool.pdm.scripts]\ntest = {cmd = ['pytest', '-m', 'not slow']}", &["test: pytest -m not slow"])]
#[case("noxfile.py", "FILES = ['src', 'tests']\ndef lint(session):\n    session.install('x')\n    session.run('black', *FILES, silent=True)\n    session.run('pytest', *(session.posargs or ['tests']))\n",
    &["lint: black --check src tests", "lint: pytest tests"])]
#[case("Makefile", "SRC ?= src\n.PHONY: lint\nlint: install\n\t@uv run --with x ruff check $(SRC) $(ARGS)\n\t-pylint src\nformat:\n\tblack .\ndeploy:\n\tmypy .\n", &["lint: ruff check src"])]
#[case("Makefile", "check:\n\ttest -z \"$$(gofmt -l .)\"\n\t./scripts/check\n", &["check: gofmt -l .", "check: mypy src tests"])]
#[case("justfile", "dirs := 'src'\ntest *args:\n    pytest {{ dirs }} {{args}}\n", &["test: pytest src"])]
#[case(".github/workflows/ci.yml", "jobs:\n  t:\n    steps:\n    - run: pip install .\n    - run: pytest --doctest-modules -k ${{ matrix.k }} src\n      env: {A: 1, B: '${{ x }}'}\n    - {run: flake8 --exit-zero}\n    - {run: eslint ., working-directory: web}\n  db:\n    services: {pg: {}}\n    steps: [{run: pytest}]\n  win:\n    runs-on: windows-latest\n    steps: [{run: mypy}]\n",
    &["t: A=1 pytest --doctest-modules src", "t: eslint . in web", "db: pytest (services)"])]
#[case(".github/workflows/release.yml", "jobs: {a: {steps: [{run: mypy}]}}", &[])]
#[case(".gitlab-ci.yml", "lint: {script: [ruff .]}\nodd: {script: mypy, allow_failure: true}", &["lint: ruff check ."])]
#[case(".pre-commit-config.yaml", "exclude: b.py\nrepos:\n- hooks:\n  - {id: ruff, args: [--fix]}\n  - {id: black, files: ^src/}\n  - {id: mypy, stages: [manual]}\n",
    &["ruff: ruff check src/a.py tests/test_a.py", "black: black --check src/a.py"])]
#[case("Makefile", "test:\n\tpython -W error -m pytest\n", &["test: PYTHONWARNINGS=error pytest"])]
#[case("Makefile", "test:\n\t./scripts/test\n", &["test: ./own-runner", "test: mypy src", "test: pytest"])]
#[case("tox.ini", "\u{0}[[[{{{", &[])]
fn other_sources(#[case] path: &str, #[case] text: &str, #[case] expected: &[&str]) {
    assert_eq!(found(path, text), expected);
    assert_eq!(found(path, &text.replace('\n', "\r\n")), expected);
}
