//! cargo-llvm-cov, less the lines that exist only for tests.

use camino::Utf8Path;

use super::test_code;
use super::workspace::Workspace;
use crate::formats::lcov;
use crate::languages::Target;
use crate::languages::reports::{add_unseen, own_source, read_report};
use crate::model::{Coverage, Measured, Role, Unavailable};
use crate::sys::fs;

pub const INSTALL: &str =
    "Run `cargo install cargo-llvm-cov --locked && rustup component add llvm-tools-preview`.";

/// Clears the profiles and programs of earlier runs, which would count toward this one.
pub async fn prepare(target: Target<'_>, workspace: &Workspace) -> Measured<()> {
    if !target.command("cargo").args(["llvm-cov", "--version"]).run().await?.success() {
        return Err(Unavailable::new("cargo-llvm-cov is not installed", INSTALL));
    }
    // Without this it would ask whether to install its tools, and wait.
    let clean = target
        .command("cargo")
        .args(["llvm-cov", "clean", "--workspace"])
        .var("CARGO_LLVM_COV_SETUP", "no");
    match clean.run().await? {
        output if output.success() => Ok(()),
        _ if !workspace.is_readable() => Err(Unavailable::needs_whole_run()),
        output => {
            Err(Unavailable::new("cargo-llvm-cov does not work", INSTALL).with_output(&output.tail))
        }
    }
}

pub async fn report(
    target: Target<'_>,
    workspace: &Workspace,
    scratch: &Utf8Path,
) -> Measured<Coverage> {
    let path = scratch.join("coverage.lcov");
    let members = workspace.members.iter();
    let command = target.command("cargo").args([
        "llvm-cov",
        "report",
        "--lcov",
        "--output-path",
        path.as_str(),
    ]);
    let output = command.args(members.flat_map(|member| ["-p", &member.name])).run().await?;
    if !output.success() {
        let remedy = "Check that llvm-profdata has the LLVM version that `rustc -vV` shows.";
        return Err(Unavailable::new("cargo-llvm-cov could not write its report", remedy)
            .with_output(&output.tail));
    }
    let mut coverage = own_source(target, read_report("cargo-llvm-cov", &path, lcov::read)?);
    let texts = fs::texts(&target.tree.root, target.code().map(|(path, _)| path));
    let orphans =
        test_code::orphans(&texts).filter(|path| target.tree.role(path) == Some(Role::Source));
    add_unseen(target.tree, orphans, &mut coverage);
    test_code::drop_test_code(&mut coverage, &texts);
    Ok(coverage)
}
