//! Compilers, linters and formatters that are run as commands, and ast-grep's rules.

mod cargo;
mod command;
mod format;
mod javascript;
mod mypy;
mod rules;

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
pub use format::format;
pub use rules::{RuleMemo, check as rules};

use crate::config::catalog::Driver;
use crate::model::{Diagnostics, Measured, SelectedTool, Target};

pub async fn check(
    subject: Target<'_>,
    checker: &SelectedTool,
    scope: BTreeSet<Utf8PathBuf>,
) -> Measured<Diagnostics> {
    match checker.tool.driver {
        Driver::Plain => command::check(subject, checker, scope).await,
        Driver::Cargo => cargo::check(subject, checker).await,
        Driver::Mypy => mypy::check(subject, checker).await,
        Driver::Tsc => javascript::tsc(subject, checker, scope).await,
        Driver::NodeCheck => javascript::syntax_only(subject, checker, scope).await,
    }
}
