//! Compilers, linters and formatters that are run as commands, and ast-grep's rules.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;

use super::command;
use crate::model::Driver;
use crate::model::{Diagnostics, Measured, SelectedTool, Target};

pub async fn check(
    target: Target<'_>,
    checker: &SelectedTool,
    scope: BTreeSet<Utf8PathBuf>,
) -> Measured<Diagnostics> {
    match checker.tool.driver {
        Driver::Plain => command::check(target, checker, scope).await,
        Driver::Cargo => super::rust::check::check(target, checker).await,
        Driver::Mypy => super::python::mypy::check(target, checker).await,
        Driver::Tsc => super::javascript::checkers::tsc(target, checker, scope).await,
        Driver::NodeCheck => super::javascript::checkers::syntax_only(target, checker, scope).await,
    }
}
