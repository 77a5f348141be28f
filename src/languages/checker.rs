//! Compilers, linters and formatters that are run as commands, and ast-grep's rules.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;

use super::command;
use crate::config::catalog::Driver;
use crate::model::{Diagnostics, Measured, SelectedTool, Target};

pub async fn check(
    subject: Target<'_>,
    checker: &SelectedTool,
    scope: BTreeSet<Utf8PathBuf>,
) -> Measured<Diagnostics> {
    match checker.tool.driver {
        Driver::Plain => command::check(subject, checker, scope).await,
        Driver::Cargo => super::rust::check::check(subject, checker).await,
        Driver::Mypy => super::python::mypy::check(subject, checker).await,
        Driver::Tsc => super::javascript::checkers::tsc(subject, checker, scope).await,
        Driver::NodeCheck => {
            super::javascript::checkers::syntax_only(subject, checker, scope).await
        }
    }
}
