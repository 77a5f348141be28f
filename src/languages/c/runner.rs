//! Runs the tests that the build system knows, and measures their coverage with gcovr.

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};

use super::build::{Build, Flavour};
use super::frameworks::{self, Case};
use super::system::{BuildSystem, ProgramRun};
use crate::formats;
use crate::languages::Target;
use crate::languages::reports::{RawRun, Reached, own_source, read_report};
use crate::languages::runner::{Requirement, Run, RunRequest, TestRunner};
use crate::model::{
    Coverage, FaultKind, Measured, Role, RunFault, TestCase, TestId, TestRun, TestStatus,
    Unavailable, gate_names,
};
use crate::project::PathMatcher;
use crate::sys::fs::{self, Scratch};
use crate::text::{self, regex};

const INSTALL_GCOVR: &str = "Run `pip install gcovr`.";

pub struct CTests {
    pub system: &'static dyn BuildSystem,
}

#[async_trait(?Send)]
impl TestRunner for CTests {
    fn name(&self) -> &'static str {
        self.system.test_runner()
    }

    fn requirements(&self, target: Target) -> Vec<Requirement> {
        let version_of = |program: &str| Ok(target.command(program).arg("--version"));
        vec![
            Requirement {
                gate: gate_names::TESTS,
                tool: self.name(),
                version_command: version_of(self.system.name()),
                remedy: format!("Install {}.", self.system.name()),
            },
            Requirement {
                gate: gate_names::COVERAGE,
                tool: "gcovr",
                version_command: version_of("gcovr"),
                remedy: INSTALL_GCOVR.into(),
            },
        ]
    }

    /// A case is run along with the others of its program.
    fn select_test(&self, target: Target, id: &TestId) -> Option<String> {
        id.container.strip_prefix(&self.container(target, "")).map(str::to_owned)
    }

    /// Nothing says which of the programs a file is in.
    fn select_file(&self, _target: Target, _path: &Utf8Path) -> Option<String> {
        None
    }

    async fn run(&self, target: Target<'_>, request: RunRequest<'_>) -> Measured<Run> {
        let flavour = if request.coverage { Flavour::Coverage } else { Flavour::Plain };
        let build = Build::open(target, self.system, flavour).await?;
        let dir = &build.folder.dir;
        let rerun = self.system.rerun(dir, None);
        let compiled = build.compile().await?;
        if compiled.has_failed {
            return Ok(Run::without_coverage(self.name(), compiled.failed_run(rerun), request));
        }
        // Each run would add to the counts of the one before.
        for counts in fs::glob(dir, "**/*.gcda") {
            fs_err::remove_file(counts)?;
        }

        let only: Vec<&str> = request.only.iter().map(String::as_str).collect();
        let (programs, output) = self.system.test(target, dir, &only).await?;
        let mut cases = Vec::new();
        let matcher = PathMatcher::new(target.tree);
        for program in &programs {
            cases.extend(self.cases_of(target, &matcher, dir, program).await);
        }
        let tests = if programs.is_empty() {
            self.without_tests(target, request)
        } else {
            RawRun {
                program: self.name(),
                cases,
                reached: Reached::End,
                output: &output,
                rerun: Some(rerun),
            }
            .reconcile()?
        };
        let mut run = Run::without_coverage(self.name(), tests, request);
        if request.coverage && run.is_whole() {
            run.coverage = Some(measure_coverage(target, dir).await);
        }
        Ok(run)
    }
}

impl CTests {
    /// It names the build file too, so that no other package takes the test for its own.
    fn container(&self, target: Target, program: &str) -> String {
        format!("{}::{program}", target.package.dir.join(self.system.manifest()))
    }

    fn without_tests(&self, target: Target, request: RunRequest) -> TestRun {
        let mut run = TestRun::default();
        if target.has_tests() && request.only.is_empty() {
            let message =
                format!("{} finds no test, though {} has test files", self.name(), target.package);
            run.fault = Some(RunFault { kind: FaultKind::Other, ..RunFault::new(message, "") });
        }
        run
    }

    /// The program's own cases if its output shows them, and else one for the whole program.
    async fn cases_of(
        &self,
        target: Target<'_>,
        matcher: &PathMatcher<'_>,
        dir: &Utf8Path,
        program: &ProgramRun,
    ) -> Vec<TestCase> {
        let mut found = Vec::new();
        let output = text::plain(&program.output);
        if !program.has_own_rule {
            found = frameworks::named_cases(&output);
            if found.is_empty() && frameworks::is_of_catch(&output) {
                found =
                    frameworks::of_catch(&output, &list_catch_cases(target, dir, program).await);
            } else if found.is_empty() && program.status == TestStatus::Passed {
                found.extend(frameworks::early_end(&program.command, &output));
            }
        }
        let has_failed_case = found.iter().any(|case| case.status == TestStatus::Failed);
        if found.is_empty() || (program.status == TestStatus::Failed && !has_failed_case) {
            found.push(whole_program(program, &output));
        }

        let mut cases = Vec::new();
        for Case { name, status, text } in found {
            let mut case = TestCase::new(self.id(target, &program.name, &name), status);
            if status == TestStatus::Failed {
                (case.path, case.line) = place_in(target, matcher, dir, &text)
                    .or_else(|| place_of(target, program))
                    .unzip();
                let without_folders =
                    regex!(r"\S*/([^\s/]+\.[ch]\w*[:(]\d)").replace_all(&text, "$1");
                case.message = Some(text::head(&without_folders));
                case.rerun = Some(self.system.rerun(dir, Some(&program.name)));
            }
            cases.push(case);
        }
        cases
    }

    fn id(&self, target: Target, program: &str, case: &str) -> TestId {
        // GoogleTest's `Prefix/Suite.Name/0` is declared as `Name`.
        let declared = regex!(r"^[\w/]+\.(\w+)(/\w+)?$").replace(case, "$1");
        let is_only_case = program.contains(&*declared);
        TestId {
            title: if is_only_case { program.to_owned() } else { format!("{program}: {case}") },
            container: self.container(target, program),
            name: declared.into_owned(),
            ..TestId::default()
        }
    }
}

fn whole_program(program: &ProgramRun, output: &str) -> Case {
    let has_run_nothing =
        regex!(r"Running 0 tests from|No tests ran|test cases: +0 \|").is_match(output);
    let status = match program.status {
        TestStatus::Passed if has_run_nothing => TestStatus::Skipped,
        status => status,
    };
    // Many programs print each check that passes, and those would crowd the failure out.
    let complaint = regex!(r"(?im)^.*(\bfail(ed|ure)?\b|\berror\b|assertion)").find(output);
    let said = match complaint {
        Some(first) => text::head(&output[first.start()..]),
        None => text::excerpt(output),
    };
    let text = match program.reason.as_str() {
        "" | "Failed" if said.is_empty() => {
            "it exited with a status other than 0, and printed nothing".into()
        }
        "" | "Failed" => said,
        reason => format!("{said}\n{reason}"),
    };
    Case { name: program.name.clone(), status, text: text.trim().to_owned() }
}

/// Asks a Catch2 program for the cases that its arguments select. The flag depends on its version.
async fn list_catch_cases(target: Target<'_>, dir: &Utf8Path, program: &ProgramRun) -> Vec<String> {
    let is_one_case = program
        .command
        .get(1)
        .is_some_and(|filter| program.name.contains(&filter.replace('\\', "")));
    if is_one_case {
        return vec![program.name.clone()];
    }
    for flags in [&["--list-test-names-only"][..], &["--list-tests", "--verbosity", "quiet"]] {
        if let Ok(listed) = target.command_line(&program.command).dir(dir).args(flags).run().await
            && listed.tail.is_empty()
            && !frameworks::is_of_catch(&listed.stdout)
        {
            return listed.stdout.lines().filter_map(text::non_empty).collect();
        }
    }
    Vec::new()
}

/// The first place in a test file that the text names, or else in any of the project's files.
fn place_in(
    target: Target,
    matcher: &PathMatcher,
    dir: &Utf8Path,
    text: &str,
) -> Option<(Utf8PathBuf, u32)> {
    let mut places = Vec::new();
    for found in regex!(r#"([^\s:'"(\[]+\.[ch]\w*)(?::|\(|,? line )(\d+)"#).captures_iter(text) {
        let path = matcher.find(found[1].into(), &[dir.to_owned()]);
        places.extend(path.map(Utf8Path::to_owned).zip(found[2].parse().ok()));
    }
    places.into_iter().min_by_key(|(path, _)| target.tree.role(path) != Some(Role::Test))
}

fn place_of(target: Target, program: &ProgramRun) -> Option<(Utf8PathBuf, u32)> {
    let (file, line) = program.place.as_ref()?;
    Some((target.locate(file)?, *line))
}

async fn measure_coverage(target: Target<'_>, dir: &Utf8Path) -> Measured<Coverage> {
    let scratch = Scratch::new()?;
    let report = scratch.join("coverage.xml");
    let mut gcovr = target.command("gcovr").dir(dir);
    if gcovr.find().is_none() {
        return Err(Unavailable::new("gcovr is not installed", INSTALL_GCOVR));
    }
    // gcov cannot read what Clang writes.
    let commands = fs::read_head(&dir.join(super::build::DATABASE), 4096).unwrap_or_default();
    if let Some(clang) =
        regex!(r#""command": "\S*clang(?:\+\+)?(-\d+)? "#).captures(&text::decode(&commands))
    {
        let reader = format!("llvm-cov{}", clang.get(1).map_or("", |version| version.as_str()));
        if target.command(&reader).find().is_some() {
            gcovr = gcovr.args(["--gcov-executable", &format!("{reader} gcov")]);
        }
    }
    // gcovr's usual filter drops a path with `..` in it, as Meson writes them.
    if !regex!(r"(?m)^\s*filter\b")
        .is_match(&(target.read("gcovr.cfg") + &target.read("gcovr.toml")))
    {
        gcovr = gcovr.args(["--filter", ".*", "--exclude", "/usr/(include|lib)/.*"]);
    }
    let gcovr =
        gcovr.args(["--root", target.dir().as_str(), "--xml", report.as_str(), dir.as_str()]);
    let output = gcovr.run().await?;
    let read = read_report("gcovr", &report, formats::coverage::read);
    Ok(own_source(target, read.map_err(|obstacle| obstacle.with_output(&output.tail))?.coverage))
}
