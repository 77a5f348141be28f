//! vitest, jest and node:test, started by the project's own test script.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

use super::manifest::{Manifest, Runner, TestScript};
use super::results;
use crate::formats::lcov;
use crate::languages::runner::{
    OWN_COMMAND, Run, TestRequest, add_unseen, own_source, read_report,
};
use crate::model::{Measured, Package, Role, Target, TestRun, Unavailable};
use crate::sys::fs::{self, ReadBeside, Scratch};
use crate::sys::process::Command;
use crate::text::{self, regex};

const EXTENSIONS: &str = "{js,mjs,cjs,jsx,ts,mts,cts,tsx}";

impl Runner {
    pub fn name(self) -> &'static str {
        match self {
            Self::Vitest => "vitest",
            Self::Jest => "jest",
            Self::Node => "node:test",
        }
    }
}

pub async fn run(target: Target<'_>, wanted: TestRequest<'_>) -> Vec<Run> {
    let mut runs = Vec::new();
    for package in suites(target) {
        if wanted.only.is_some() && wanted.words(Target { package: &package, ..target }).is_empty()
        {
            continue;
        }
        let run = run_one(Target { package: &package, ..target }, wanted).await;
        runs.push(run.unwrap_or_else(|obstacle| Run::unavailable("tests", wanted, obstacle)));
    }
    if let ([Run { tests: Ok(tests), .. }], None) = (&runs[..], wanted.only) {
        for package in unreached(target, tests) {
            // The root's report has counted this member's lines already.
            let wanted = TestRequest { coverage: false, ..wanted };
            let run = run_one(Target { package: &package, ..target }, wanted).await;
            runs.push(run.unwrap_or_else(|obstacle| Run::unavailable("tests", wanted, obstacle)));
        }
    }
    runs
}

/// The members with tests and a known runner of their own, of which the root's script ran none.
fn unreached(target: Target, root_run: &TestRun) -> Vec<Package> {
    let members = target.toolchain.node.iter().flat_map(|node| &node.members);
    let has_run = |dir: &Utf8PathBuf| {
        root_run
            .cases
            .iter()
            .filter_map(|case| case.path.as_ref())
            .any(|path| path.starts_with(dir))
    };
    let has_own_tests = |package: &Package| {
        let member = Target { package, ..target };
        let manifest = Manifest::read(&member.read("package.json"));
        member.code().any(|(_, role)| role == Role::Test)
            && manifest.is_some_and(|manifest| manifest.test_script().is_some())
            && script(member).is_ok()
    };
    let left_out =
        members.filter(|dir| !has_run(dir) && suites(target)[0].dir == target.package.dir);
    let language = target.package.language;
    left_out
        .map(|dir| Package { dir: dir.clone(), inner: Vec::new(), language })
        .filter(has_own_tests)
        .collect()
}

/// Each member, where the package has no test script or one that only calls theirs.
pub fn suites(target: Target) -> Vec<Package> {
    let members = target.toolchain.node.as_ref().map_or(&[][..], |node| &node.members);
    let fans_out = regex!(
        r"^(npm .*(--workspaces|-ws)\b|pnpm .*(-r|--recursive)\b|yarn workspaces |(npx )?(turbo|lerna|nx) )[^&|;]*$"
    );
    let own_script =
        Manifest::read(&target.read("package.json")).and_then(|manifest| manifest.test_script());
    if members.is_empty()
        || own_script
            .is_some_and(|script| !fans_out.is_match(&script) || script.contains(['&', ';']))
    {
        return vec![target.package.clone()];
    }
    let mut dirs = members.to_vec();
    let rest = Package { inner: members.to_vec(), ..target.package.clone() };
    if (Target { package: &rest, ..target }).code().any(|(_, role)| role == Role::Test) {
        dirs.push(rest.dir);
    }
    let inner = |dir: &Utf8PathBuf| {
        dirs.iter().filter(|other| *other != dir && other.starts_with(dir)).cloned().collect()
    };
    dirs.iter()
        .map(|dir| Package {
            dir: dir.clone(),
            inner: inner(dir),
            language: target.package.language,
        })
        .collect()
}

/// `None` where the package has no tests.
pub fn script(target: Target) -> Measured<Option<TestScript>> {
    let manifest = Manifest::read(&target.read("package.json")).unwrap_or_default();
    let text = match manifest.test_script() {
        Some(text) => text,
        None if target.code().all(|(_, role)| role != Role::Test) => return Ok(None),
        None => manifest
            .declared()
            .find(|name| ["vitest", "jest"].contains(&name.as_str()))
            .map_or("node --test", |name| name)
            .into(),
    };
    match <[TestScript; 1]>::try_from(TestScript::find(&text)) {
        Ok([script]) => Ok(Some(script)),
        Err(_) => Err(Unavailable::new(
            format!(
                "the test script of {}, `{}`, does not start exactly one of vitest, jest and node --test",
                target.describe(),
                text::clip(&text, 120)
            ),
            OWN_COMMAND,
        )),
    }
}

async fn run_one(target: Target<'_>, wanted: TestRequest<'_>) -> Measured<Run> {
    target.ready()?;
    let Some(script) = script(target)? else { return Ok(Run::empty("tests", target, wanted)) };
    let runner = script.runner;
    let out = Scratch::new()?;
    let can_cover = wanted.coverage.then(|| coverage_provider(target, runner));
    let mut flags = report_flags(runner, &out);
    flags.extend(wanted.words(target));
    if can_cover == Some(Ok(())) {
        flags.extend(coverage_flags(target, runner, &out));
    }
    // An older vitest would take `--update=none` as an order to update, and heeds only CI.
    let is_old = runner == Runner::Vitest && vitest_version(target) < Some((4, 1));
    flags.extend((runner == Runner::Vitest && !is_old).then(|| "--update=none".to_owned()));
    let as_in_ci = if is_old { " CI=true" } else { "" };
    fs_err::write(out.join("reporter.mjs"), include_str!("node_reporter.mjs"))?;
    let own_programs =
        text::shell_word(target.dir().join("node_modules/.bin").as_str()).into_owned();
    fs_err::write(
        out.join("test.sh"),
        format!(
            "export npm_lifecycle_event=test{as_in_ci} PATH={own_programs}:\"$PATH\"\n{}\n",
            script.with_flags(&flags)
        ),
    )?;
    let output = through_manager(target, &out.join("test.sh")).stream(|_| {}).await?;

    let tests = results::read(target, runner, &out.join("report"), &output)?;
    let coverage = can_cover.map(|can_cover| {
        can_cover?;
        let mut coverage = own_source(
            target,
            read_report(runner.name(), &out.join("coverage/lcov.info"), lcov::read)?,
        );
        if runner == Runner::Node {
            add_unseen(target.tree, target.sources(), &mut coverage);
        }
        Ok(coverage)
    });
    let coverage = coverage.map(|coverage| {
        coverage.map_err(|obstacle| {
            if tests.fault.is_some() { Unavailable::needs_whole_run() } else { obstacle }
        })
    });
    Ok(Run { runner: runner.name().into(), tests: Ok(tests), coverage })
}

/// The manager gives a script its variables, and under Yarn's Plug'n'Play its packages.
fn through_manager(target: Target, script: &Utf8Path) -> Command {
    let managed = match target.node_manager() {
        "npm" => Some(Command::tool(target, "npm").args([
            "exec",
            "--offline",
            "-c",
            &format!("sh {}", text::shell_word(script.as_str())),
        ])),
        manager @ ("pnpm" | "yarn") => {
            Some(Command::tool(target, manager).args(["exec", "sh", script.as_str()]))
        }
        _ => None,
    };
    managed
        .filter(|command| command.find().is_some())
        .unwrap_or_else(|| Command::tool(target, "/bin/sh").arg(script))
}

fn report_flags(runner: Runner, out: &Utf8Path) -> Vec<String> {
    let flags: &[&str] = match runner {
        Runner::Vitest => &[
            "--run",
            "--reporter=json",
            "--reporter=dot",
            "--outputFile.json={out}/report",
            "--allowOnly=false",
            "--no-cache",
            "--bail=0",
        ],
        Runner::Jest => &[
            "--ci",
            "--json",
            "--outputFile={out}/report",
            "--watchAll=false",
            "--coverageThreshold={}",
            "--coverageDirectory={out}/coverage",
        ],
        Runner::Node => {
            &["--test-reporter={out}/reporter.mjs", "--test-reporter-destination={out}/report"]
        }
    };
    flags.iter().map(|flag| flag.replace("{out}", out.as_str())).collect()
}

/// Where the package would find a dependency.
fn dependency(target: Target, name: &str) -> Option<Utf8PathBuf> {
    target.dir().ancestors().map(|dir| dir.join("node_modules").join(name)).find(|dir| dir.exists())
}

fn vitest_version(target: Target) -> Option<(u32, u32)> {
    let manifest =
        Manifest::read(&fs::read_text(&dependency(target, "vitest")?.join("package.json")).ok()?)?;
    let mut numbers = manifest.version.split('.').map_while(|number| number.parse().ok());
    numbers.next().zip(numbers.next())
}

pub fn coverage_provider(target: Target, runner: Runner) -> Measured<()> {
    let providers = ["@vitest/coverage-v8", "@vitest/coverage-istanbul"];
    if runner != Runner::Vitest || providers.iter().any(|name| dependency(target, name).is_some()) {
        return Ok(());
    }
    let install =
        target.pasteable(&format!("{} add -D @vitest/coverage-v8", target.node_manager()));
    Err(Unavailable::new("vitest has no coverage provider", format!("Run `{install}`.")))
}

/// A file that no test imports is counted only if it is named, by the project or else here.
fn coverage_flags(target: Target, runner: Runner, out: &Utf8Path) -> Vec<String> {
    let is_config =
        |name: &&str| regex!(r"^(vite|vitest|jest)\.config\.|^package\.json$").is_match(name);
    let settings: String = fs::children(&target.dir())
        .iter()
        .filter_map(|path| path.file_name())
        .filter(is_config)
        .map(|name| target.read(name))
        .collect();
    let settings = regex!(r"(?m)^\s*//.*").replace_all(&settings, "");
    let names_its_own =
        regex!(r"collectCoverageFrom|coverage\.include|coverage\s*:\s*\{[^}]*\binclude\b")
            .is_match(&settings);
    let mut tops: BTreeSet<&str> = target
        .sources()
        .filter_map(|path| path.strip_prefix(&target.package.dir).ok()?.iter().next())
        .collect();
    // jest reads the patterns from its rootDir.
    if runner == Runner::Jest && regex!(r"\brootDir\W?\s*:").is_match(&settings) {
        tops = [""].into();
    }
    let patterns = tops.into_iter().filter(|_| !names_its_own).map(|top| {
        match target.dir().join(top).is_dir() {
            true => Utf8Path::new(top).join(format!("**/*.{EXTENSIONS}")).into_string(),
            false => top.to_owned(),
        }
    });
    let owned = |flags: &[&str]| {
        flags.iter().map(|flag| flag.replace("{out}", out.as_str())).collect::<Vec<_>>().into_iter()
    };
    match runner {
        Runner::Vitest => owned(&[
            "--coverage.enabled",
            "--coverage.reporter=lcovonly",
            "--coverage.reportsDirectory={out}/coverage",
            "--coverage.reportOnFailure",
            "--coverage.thresholds.autoUpdate=false",
        ])
        .chain(
            ["lines", "functions", "branches", "statements"]
                .map(|kind| format!("--coverage.thresholds.{kind}=0")),
        )
        .chain(patterns.map(|pattern| format!("--coverage.include={pattern}")))
        .collect(),
        Runner::Jest => owned(&["--coverage", "--coverageReporters=lcovonly"])
            .chain(patterns.map(|pattern| format!("--collectCoverageFrom={pattern}")))
            .collect(),
        Runner::Node => {
            _ = std::fs::create_dir(out.join("coverage"));
            owned(&[
                "--experimental-test-coverage",
                "--test-reporter=lcov",
                "--test-reporter-destination={out}/coverage/lcov.info",
            ])
            .collect()
        }
    }
}
