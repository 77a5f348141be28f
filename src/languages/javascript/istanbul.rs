//! c8 and nyc, which measure coverage for the frameworks that cannot.

use camino::Utf8Path;

use super::environment::{NodeEnv, dependency};
use super::framework::COVERAGE_DIR;
use super::script::quote;
use crate::languages::Target;
use crate::model::{Measured, Unavailable};
use crate::text::regex;

/// The first that is installed is used. c8 can measure ES modules, and nyc cannot.
const TOOLS: [&str; 2] = ["c8", "nyc"];

/// `runner` is the subject of the message if neither is installed.
pub fn installed(target: Target, node: &NodeEnv, runner: &str) -> Measured<&'static str> {
    find(target).ok_or_else(|| {
        Unavailable::new(
            format!("{runner} needs c8 or nyc for coverage"),
            node.add_dependency(target.package, "c8"),
        )
    })
}

fn find(target: Target) -> Option<&'static str> {
    TOOLS.into_iter().find(|tool| dependency(&target.dir(), tool).is_some())
}

/// If the project runs its tests under one of the tools, that must keep its files out of the tree.
pub fn redirect(command: &mut String, out: &Utf8Path) {
    if end_of_name(command).is_none() {
        return;
    }
    let own_limits =
        regex!(r" --(check-coverage|100)\b(=\S+)?| (-o|--reports?-dir|--temp-dir\w*)[= ]\S+");
    *command = own_limits.replace_all(command, "").into_owned();
    // A later `nyc report` would look for the results in the tree.
    *command = regex!(r"\b(c8|nyc) (report|check-coverage)\b[^&;|)]*")
        .replace_all(command, "true ")
        .into_owned();
    if let Some(end) = end_of_name(command) {
        command.insert_str(end, &flags(out));
    }
}

/// The words that put a command under one of the tools. There are none if it is under one already.
pub fn prefix(target: Target, command: &str, out: &Utf8Path) -> Option<String> {
    if end_of_name(command).is_some() {
        return None;
    }
    let tool = find(target)?;
    // `env` takes care of any variables that the command starts with.
    Some(format!("{tool}{} env ", flags(out)))
}

fn end_of_name(command: &str) -> Option<usize> {
    Some(regex!(r"(?:^|[\s/(])(c8|nyc)\s").captures(command)?.get(1)?.end())
}

/// c8 and nyc both take these.
fn flags(out: &Utf8Path) -> String {
    quote([
        "--reporter=lcovonly".to_owned(),
        "--check-coverage=false".to_owned(),
        format!("--report-dir={}", out.join(COVERAGE_DIR)),
        format!("--temp-directory={}", out.join("raw-coverage")),
    ])
}
