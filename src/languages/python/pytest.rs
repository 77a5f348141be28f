//! pytest, with pytest-cov.

use std::collections::{BTreeMap, BTreeSet};
use std::io::BufReader;

use camino::{Utf8Path, Utf8PathBuf};

use super::manifest::{has_native_build, setting, wanted_by};
use super::test_log::Session;
use crate::formats::lcov;
use crate::languages::runner::{Run, TestRequest, own_source, read_report};
use crate::model::{
    Coverage, Measured, PythonEnv, Role, RunFault, Target, TestRun, TestStatus, Unavailable,
};
use crate::sys::env;
use crate::sys::fs::{ReadBeside, Scratch};
use crate::sys::process::{Command, Output, ProcessError};
use crate::text;

const RUNNER: &str = "pytest";
const NO_TESTS: i32 = 5;

pub async fn run(target: Target<'_>, wanted: TestRequest<'_>) -> Measured<Run> {
    let python = target.ready_python()?;
    if !python.has_pytest && target.code().all(|(_, role)| role != Role::Test) {
        return Ok(Run::empty(RUNNER, target, wanted));
    }
    let needed =
        [("pytest", !python.has_pytest), ("pytest-cov", wanted.coverage && !python.has_pytest_cov)];
    let lacking: Vec<String> =
        needed.iter().filter(|(_, lacks)| *lacks).map(|(name, _)| (*name).into()).collect();
    if !python.has_pytest {
        return Err(python.lacks(target, &lacking));
    }
    let scratch = Scratch::new()?;
    fs_err::write(scratch.join("moai_loop_pytest.py"), include_str!("moai_loop_pytest.py"))?;
    let modules = top_modules(target);
    let mut command = command(target, python, &scratch, &modules).args(wanted.words(target));
    if wanted.coverage && python.has_pytest_cov {
        let report = format!("--cov-report=lcov:{}", scratch.join("coverage.lcov"));
        command = command
            .args(coverage_roots(target).iter().map(|dir| format!("--cov={dir}")))
            .args([&report, "--cov-fail-under=0"]);
    }
    let output = command.stream(|_| {}).await;
    let log = std::fs::File::open(scratch.join("log.jsonl"));
    let session = log.map(|file| Session::read(BufReader::new(file))).unwrap_or_default();
    let output = output.map_err(|error| name_last_test(error, &session))?;

    let failures: Vec<&str> =
        session.cases.values().filter_map(|case| case.message.as_deref()).collect();
    let complaints =
        if session.cases.is_empty() { output.tail.clone() } else { failures.join("\n") };
    if let Some(requirements) =
        wanted_by(&complaints, &python.missing_optional).filter(|_| !output.success())
    {
        return Err(python.lacks(target, &requirements));
    }
    check_imports(target, python, &session, &modules)?;
    let tests = results(target, python, session, &output)?;
    let coverage = wanted.coverage.then(|| match python.has_pytest_cov {
        true => coverage(target, &scratch, &tests, &output),
        false => Err(python.lacks(target, &lacking)),
    });
    Ok(Run { runner: RUNNER.into(), tests: Ok(tests), coverage })
}

fn command(
    target: Target,
    python: &PythonEnv,
    scratch: &Utf8Path,
    modules: &BTreeMap<String, Utf8PathBuf>,
) -> Command {
    // Ahead of any installed copy. A package with compiled parts only works as installed.
    let source = Some(target.dir().join("src"))
        .filter(|dir| dir.is_dir() && !dir.join("__init__.py").exists() && !is_native(target));
    let search: Vec<String> = (source.map(String::from).into_iter())
        .chain([scratch.to_string()])
        .chain(env::current().var("PYTHONPATH").map(str::to_owned))
        .collect();
    Command::tool(target, python.interpreter.as_str())
        .args([
            "-m",
            "pytest",
            "-p",
            "moai_loop_pytest",
            "--maxfail=0",
            "--continue-on-collection-errors",
        ])
        .args(["--tb=short", "--color=no", "-o", &format!("cache_dir={scratch}/cache")])
        .arg(format!("--moai-loop-log={scratch}/log.jsonl"))
        .arg(format!(
            "--moai-loop-modules={}",
            modules.keys().cloned().collect::<Vec<_>>().join(",")
        ))
        .args(
            target
                .package
                .inner
                .iter()
                .map(|dir| format!("--ignore={}", target.tree.root.join(dir))),
        )
        // A -k in the project's options would drop tests and leave no trace.
        .args(["-k", ""])
        .var("PYTHONPATH", search.join(":"))
        .var("PYTHONDONTWRITEBYTECODE", "1")
        .var("COVERAGE_FILE", scratch.join(".coverage"))
}

fn is_native(target: Target) -> bool {
    has_native_build(&target.read("pyproject.toml"), &target.read("setup.py"))
}

/// The packages and modules that the project offers for import, each with its file.
fn top_modules(target: Target) -> BTreeMap<String, Utf8PathBuf> {
    let named = target.sources().filter_map(|path| {
        let below = path.strip_prefix(&target.package.dir).ok()?;
        let name = match below.iter().collect::<Vec<_>>()[..] {
            [package, "__init__.py"] => package,
            [top, package, "__init__.py"]
                if !target.dir().join(top).join("__init__.py").exists() =>
            {
                package
            }
            ["src", module] => module.strip_suffix(".py")?,
            _ => return None,
        };
        Some((name.to_owned(), path.to_owned()))
    });
    named.collect()
}

/// The files that coverage.py is told to measure: the source, or the part that the project names.
fn measured<'a>(target: Target<'a>) -> impl Iterator<Item = &'a Utf8Path> {
    let places = [
        (".coveragerc", "run"),
        ("setup.cfg", "coverage:run"),
        ("tox.ini", "coverage:run"),
        ("pyproject.toml", "tool.coverage.run"),
    ];
    let names =
        setting(&places, &["source", "source_pkgs", "source_dirs"], |name| target.read(name));
    let spellings = names
        .iter()
        .flat_map(|name| [name.clone(), name.replace('.', "/"), name.replace('.', "/") + ".py"]);
    let declared: Vec<Utf8PathBuf> =
        (spellings.filter(|name| name != "/").flat_map(|name| [format!("src/{name}"), name]))
            .filter_map(|name| target.locate(name))
            .collect();
    let is_declared = move |path: &&Utf8Path| declared.iter().any(|top| path.starts_with(top));
    let is_narrowed = target.sources().any(|path| is_declared(&path));
    target.sources().filter(move |path| !is_narrowed || is_declared(path))
}

/// coverage.py finds a file that was never imported only through an unbroken line of
/// `__init__.py`, so each folder that starts such a line is named.
fn coverage_roots(target: Target) -> BTreeSet<Utf8PathBuf> {
    let dirs: BTreeSet<Utf8PathBuf> = measured(target)
        .filter_map(|path| Some(target.tree.root.join(path).parent()?.to_owned()))
        .collect();
    let is_reached = |dir: &Utf8PathBuf| {
        dir.join("__init__.py").exists() && dir.parent().is_some_and(|parent| dirs.contains(parent))
    };
    dirs.iter().filter(|dir| !is_reached(dir)).cloned().collect()
}

fn name_last_test(error: ProcessError, session: &Session) -> Unavailable {
    let mut obstacle = Unavailable::from(error);
    if let Some(test) = &session.last_started {
        obstacle.cause += &format!("; it was running {test}");
    }
    obstacle
}

/// Results for another copy of the project say nothing about this one.
fn check_imports(
    target: Target,
    python: &PythonEnv,
    session: &Session,
    modules: &BTreeMap<String, Utf8PathBuf>,
) -> Measured<()> {
    let is_own = |name: &String, file: &Utf8PathBuf| {
        let own =
            modules.get(name).and_then(|path| target.tree.root.join(path).canonicalize_utf8().ok());
        own.is_none_or(|own| own == *file)
    };
    match session.imported.iter().find(|(name, file)| !is_own(name, file)) {
        None => Ok(()),
        Some((name, file)) => Err(Unavailable::new(
            format!("the tests import `{name}` from {file}, which is not the project's copy"),
            format!(
                "Run `{}`.",
                target.pasteable(&format!("{} -m pip install -e .", python.spelled))
            ),
        )),
    }
}

fn results(
    target: Target,
    python: &PythonEnv,
    session: Session,
    output: &Output,
) -> Measured<TestRun> {
    let rerun = |arguments: &str| {
        target.pasteable(format!("{} -m pytest {arguments}", python.spelled).trim_end())
    };
    let is_complete = session.finished && session.unrun() == 0;
    let stopped = match &session.last_started {
        Some(test) => format!("pytest {} in {test}, before all the tests had run", output.ending()),
        None => format!("pytest {} before any test ran", output.ending()),
    };
    let has_started = session.last_started.is_some();
    let mut run = TestRun { cases: session.cases.into_values().collect(), ..TestRun::default() };
    for case in &mut run.cases {
        case.path = case.path.take().and_then(|path| target.locate(path));
        case.rerun =
            (case.status == TestStatus::Failed).then(|| rerun(&text::shell_word(&case.id)));
        case.id = target.qualify(&case.id);
    }
    let is_missed = |path: &&Utf8Path| {
        path.file_name() == Some("tests.py")
            && !run.cases.iter().any(|case| case.id.starts_with(path.as_str()))
    };
    let missed = target.code().map(|(path, _)| path).filter(is_missed);
    run.notes = missed
        .map(|path| format!("pytest ran no test in {path}. Add `tests.py` to its `python_files`."))
        .collect();
    let fault = |message| {
        Some(RunFault {
            message,
            output: text::excerpt(&output.tail),
            rerun: Some(rerun("")),
            is_build: false,
        })
    };
    let is_expected = matches!(output.status.code(), Some(0 | NO_TESTS)) || run.has_failed_case();
    let blames_project =
        output.tail.contains("while loading conftest") || (has_started && !output.success());
    match (is_complete, is_expected) {
        (true, true) => {}
        (true, false) if has_started => {
            run.fault = fault(format!("pytest {} though no test failed", output.ending()))
        }
        (false, _) if blames_project || run.has_failed_case() => run.fault = fault(stopped),
        _ if has_started => {
            return Err(Unavailable::new(
                stopped,
                "Keep the test, and the code under it, from ending the process.",
            ));
        }
        _ => {
            return Err(Unavailable::new(stopped, format!("Repair what `{}` reports.", rerun("")))
                .with_output(&output.tail));
        }
    }
    Ok(run)
}

fn coverage(
    target: Target,
    scratch: &Utf8Path,
    tests: &TestRun,
    output: &Output,
) -> Measured<Coverage> {
    if tests.fault.is_some() {
        return Err(Unavailable::needs_whole_run());
    }
    let report = read_report("pytest-cov", &scratch.join("coverage.lcov"), lcov::read).map_err(
        |obstacle| {
            let complaints =
                output.tail.lines().filter(|line| text::regex!("(?i)warning.*cov").is_match(line));
            obstacle.with_output(&complaints.collect::<Vec<_>>().join("\n"))
        },
    )?;
    let mut coverage = own_source(target, report);
    let measured = measured(target).collect::<BTreeSet<_>>();
    coverage.files.retain(|path, _| measured.contains(path.as_path()));
    Ok(coverage)
}
