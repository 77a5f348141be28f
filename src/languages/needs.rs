//! The programs behind the tests and coverage gates, for `doctor`.

use super::javascript::manifest::Runner;
use super::runner::OWN_COMMAND;
use crate::config::catalog::Kit;
use crate::model::{Measured, Target, Unavailable, gate_names};
use crate::sys::process::Command;

/// A command that prints a version, and how to mend things if it fails.
pub type Question = Measured<(Command, String)>;

/// Each with its gate and its name.
pub fn needs(target: Target) -> Vec<(&'static str, &'static str, Question)> {
    let ask = |line: &str, remedy: &str| -> Question {
        target.ready()?;
        let words: Vec<String> = line.split(' ').map(|word| target.expand(word)).collect();
        Ok((Command::tool_line(target, &words), target.expand(remedy)))
    };
    match target.package.language.toolchain {
        Some(Kit::Python) => vec![
            (
                gate_names::TESTS,
                "pytest",
                ask(
                    "{python} -B -c print(__import__('pytest').__version__)",
                    "Run `{pip} pytest`.",
                ),
            ),
            (
                gate_names::COVERAGE,
                "pytest-cov",
                ask(
                    "{python} -B -c print(__import__('pytest_cov').__version__)",
                    "Run `{pip} pytest-cov`.",
                ),
            ),
        ],
        Some(Kit::Cargo) => vec![
            (
                gate_names::TESTS,
                "cargo test",
                ask("cargo --version", "Install Rust from https://rustup.rs."),
            ),
            (
                gate_names::COVERAGE,
                "cargo-llvm-cov",
                ask("cargo llvm-cov --version", super::rust::coverage::INSTALL),
            ),
        ],
        Some(Kit::Go) => {
            vec![(
                gate_names::TESTS,
                "go test",
                ask("go version", "Install Go from https://go.dev/dl."),
            )]
        }
        Some(Kit::Node) => super::javascript::suite::suites(target)
            .iter()
            .map(|package| Target { package, ..target })
            .flat_map(|target| match super::javascript::suite::script(target) {
                Ok(None) => Vec::new(),
                Err(obstacle) => vec![(gate_names::TESTS, "tests", Err(obstacle))],
                Ok(Some(script)) => {
                    let name = script.runner.name();
                    let program =
                        if script.runner == Runner::Node { "node" } else { script.runner.name() };
                    let question = || {
                        let remedy = format!("Run `{} add -D {program}`.", target.node_manager());
                        let own = Some(target.dir().join("node_modules/.bin").join(program))
                            .filter(|path| path.exists());
                        target.ready().map(|()| {
                            (
                                Command::tool(target, own.map_or(program.into(), String::from))
                                    .arg("--version"),
                                remedy,
                            )
                        })
                    };
                    vec![
                        (gate_names::TESTS, name, question()),
                        (
                            gate_names::COVERAGE,
                            name,
                            super::javascript::suite::coverage_provider(target, script.runner)
                                .and(question()),
                        ),
                    ]
                }
            })
            .collect(),
        None => vec![(
            gate_names::TESTS,
            "tests",
            Err(Unavailable::new(
                format!("no test runner is known for {}", target.describe()),
                OWN_COMMAND,
            )),
        )],
    }
}

pub async fn ask_version(question: Question) -> Measured<String> {
    let (command, remedy) = question?;
    match command.run().await {
        Ok(output) if output.success() => Ok(output.stdout),
        _ => Err(Unavailable::new("it is not installed, or does not start", remedy)),
    }
}
