//! `go test`.

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};

use super::module::{GoModules, INSTALL};
use super::test_log::{Entry, Log};
use crate::declared::{self, Invocation};
use crate::formats::go_profile;
use crate::languages::Target;
use crate::languages::reports::{RawRun, Reached, add_unseen, read_report};
use crate::languages::runner::{Requirement, Run, RunRequest, TestRunner};
use crate::model::{
    Coverage, FaultKind, Measured, Role, RunFault, TestCase, TestId, TestStatus, gate_names,
};
use crate::sys::fs::{self, Scratch};
use crate::text::{self, regex};

pub struct GoTest<'a> {
    pub modules: &'a GoModules,
}

#[async_trait(?Send)]
impl TestRunner for GoTest<'_> {
    fn name(&self) -> &'static str {
        "go test"
    }

    fn requirements(&self, target: Target) -> Vec<Requirement> {
        let version_command = target.ready().map(|()| target.command("go").arg("version"));
        vec![Requirement {
            gate: gate_names::TESTS,
            tool: self.name(),
            version_command,
            remedy: INSTALL.into(),
        }]
    }

    /// Returns the import path and a pattern for the top-level test, with a space between them.
    fn select_test(&self, _target: Target, id: &TestId) -> Option<String> {
        let package = self.import_path(id.container.strip_prefix("./")?.into())?;
        Some(format!("{package} {}", id.name))
    }

    fn select_file(&self, target: Target, path: &Utf8Path) -> Option<String> {
        target.own_file(path)?;
        Some(format!("{} .*", self.import_path(path.parent()?)?))
    }

    async fn run(&self, target: Target<'_>, request: RunRequest<'_>) -> Measured<Run> {
        target.ready()?;
        let patterns = &self.modules.patterns;
        let scratch = Scratch::new()?;
        let profile = scratch.join("coverage.out");
        // -count=1 keeps go from repeating a result that it has cached.
        let mut command =
            target.command("go").args(["test", "-json", "-count=1"]).args(own_flags(target));
        if request.coverage {
            command = command
                .arg(format!("-coverprofile={profile}"))
                .arg(format!("-coverpkg={}", patterns.join(",")));
        }
        if request.only.is_empty() {
            command = command.args(patterns);
        } else {
            let (packages, names): (Vec<&str>, Vec<&str>) =
                request.only.iter().filter_map(|selected| selected.split_once(' ')).unzip();
            command = command.arg(format!("-run=^({})$", names.join("|"))).args(packages);
        }
        let mut log = Log::default();
        let output = command.stream(|line| log.push(line)).await?;

        let mut cases = Vec::new();
        for ((package, name), entry) in log.entries.iter().filter(|((_, name), _)| !name.is_empty())
        {
            cases.push(self.case(target, package, name, entry));
        }
        if request.only.is_empty() {
            cases.extend(self.never_started(target, &log));
        }
        let reached = if log.entries.is_empty() { Reached::NoTest } else { Reached::End };
        let rerun = Some(target.pasteable(&format!("go test {}", patterns.join(" "))));
        let mut run =
            RawRun { program: self.name(), cases, reached, output: &output, rerun: rerun.clone() }
                .reconcile()?;
        if let Some(fault) = package_failure(&log) {
            run.fault = Some(RunFault { rerun, ..fault });
        }

        Ok(Run::new(self.name(), run, request, || self.coverage(target, &profile)))
    }
}

impl GoTest<'_> {
    fn import_path(&self, dir: &Utf8Path) -> Option<&String> {
        // `go list -test` also lists the variants of a package that are built for its tests.
        let is_variant = |path: &str| path.contains(' ') || path.ends_with(".test");
        let mut packages = self.modules.packages.iter();
        packages.find(|(path, own)| *own == dir && !is_variant(path)).map(|(path, _)| path)
    }

    fn case(&self, target: Target, package: &str, name: &str, entry: &Entry) -> TestCase {
        let dir = self.modules.packages.get(package).cloned().unwrap_or_default();
        let mut case =
            TestCase::new(test_id(&dir, name), entry.status.unwrap_or(TestStatus::Failed));
        if case.status != TestStatus::Failed {
            return case;
        }
        if let Some(place) = regex!(r"([^\s/]+_test\.go):(\d+)").captures(&entry.output) {
            case.path = Some(dir.join(&place[1]));
            case.line = place[2].parse().ok();
        }
        let before_stack = entry.output.lines().take_while(|line| !line.starts_with("goroutine "));
        let said = text::head(&before_stack.map(str::trim).collect::<Vec<_>>().join("\n"));
        case.message = match entry.status {
            None => Some(format!("the process ended during this test\n{said}")),
            Some(_) => text::non_empty(&said),
        };
        let parts: Vec<String> =
            name.split('/').map(|part| format!("^{}$", regex::escape(part))).collect();
        case.rerun =
            Some(target.pasteable(&format!(
                "go test -run {} {package}",
                text::shell_word(&parts.join("/"))
            )));
        case
    }

    /// A `TestMain` that exits with 0 and runs nothing has skipped its package's tests.
    fn never_started(&self, target: Target, log: &Log) -> Vec<TestCase> {
        let mut cases = Vec::new();
        for (package, dir) in &self.modules.packages {
            let entries: Vec<&Entry> = entries_of(log, package).map(|(_, entry)| entry).collect();
            if !matches!(entries[..], [only] if only.status == Some(TestStatus::Passed)) {
                continue;
            }
            let files = target.test_files().filter(|path| {
                path.parent() == Some(dir)
                    && path.as_str().ends_with("_test.go")
                    && self.modules.builds(path)
            });
            for source in fs::texts(&target.tree.root, files).values() {
                for test in regex!(r"(?m)^func (Test\w*)\(\w+ \*testing\.T\)").captures_iter(source)
                {
                    cases.push(TestCase::new(test_id(dir, &test[1]), TestStatus::Skipped));
                }
            }
        }
        cases
    }

    fn coverage(&self, target: Target, profile: &Utf8Path) -> Measured<Coverage> {
        let mut coverage = Coverage::default();
        for (written, file) in read_report(self.name(), profile, go_profile::read)?.files {
            if let Some(path) = self.path_from_root(&written)
                && target.tree.role(&path) == Some(Role::Source)
            {
                coverage.add(path, file);
            }
        }
        add_unseen(
            target.tree,
            target.sources().filter(|path| self.modules.builds(path)),
            &mut coverage,
        );
        Ok(coverage)
    }

    /// A coverage profile names a file by its package's import path.
    fn path_from_root(&self, written: &Utf8Path) -> Option<Utf8PathBuf> {
        let dir = self.modules.packages.get(written.parent()?.as_str())?;
        Some(dir.join(written.file_name()?))
    }
}

/// Whether the tests that are run include those of this command of the project's.
pub fn is_included(target: Target, own: &Invocation) -> bool {
    let has_other_tags = selecting_flags(own)
        .iter()
        .any(|flag| flag != "-short" && !own_flags(target).contains(flag));
    own.is_of("go test") && !own.needs_services && !has_other_tags
}

/// The flags that all of the project's own `go test` commands agree on.
fn own_flags(target: Target) -> Vec<String> {
    let mut commands =
        target.declared.iter().filter(|own| own.is_of("go test") && !own.needs_services);
    let mut flags = commands.next().map(selecting_flags).unwrap_or_default();
    for other in commands {
        flags.retain(|flag| selecting_flags(other).contains(flag));
    }
    flags
}

fn selecting_flags(own: &Invocation) -> Vec<String> {
    let tags = own.value_of(&["-tags", "--tags"]).filter(|tags| !declared::needs_services(tags));
    let mut flags = Vec::from_iter(tags.map(|tags| format!("-tags={tags}")));
    if own.has_flag("-short") {
        flags.push("-short".into());
    }
    flags
}

fn test_id(dir: &Utf8Path, name: &str) -> TestId {
    let (test, subtest) = name.split_at(name.find('/').unwrap_or(name.len()));
    TestId::new(Utf8Path::new(".").join(dir).as_str(), " ", test).with_case(subtest)
}

/// A package's entries by test name. The one with no name is about the package itself.
fn entries_of<'a>(log: &'a Log, package: &'a str) -> impl Iterator<Item = (&'a str, &'a Entry)> {
    let from_package = log.entries.range((package.to_owned(), String::new())..);
    from_package
        .take_while(move |((own, _), _)| own == package)
        .map(|((_, name), entry)| (name.as_str(), entry))
}

/// A package that failed although none of its tests did.
fn package_failure(log: &Log) -> Option<RunFault> {
    let has_failed = |entry: &Entry| entry.status.is_none_or(|status| status == TestStatus::Failed);
    for ((package, name), entry) in &log.entries {
        if !name.is_empty()
            || !has_failed(entry)
            || entries_of(log, package).any(|(test, entry)| !test.is_empty() && has_failed(entry))
        {
            continue;
        }
        if regex!(r"\[(build|setup) failed\]").is_match(&entry.output) {
            return Some(RunFault {
                kind: FaultKind::Build,
                ..RunFault::new("the tests do not build", &log.build_output)
            });
        }
        return Some(RunFault::new(format!("{package} failed outside its tests"), &entry.output));
    }
    None
}
