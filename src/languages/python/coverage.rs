//! Which of a package's files coverage.py is to measure.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

use super::manifest::setting;
use crate::formats::lcov;
use crate::languages::Target;
use crate::languages::reports::{own_source, read_report};
use crate::model::{Coverage, Measured};

const SETTINGS: [(&str, &str); 4] = [
    (".coveragerc", "run"),
    ("setup.cfg", "coverage:run"),
    ("tox.ini", "coverage:run"),
    ("pyproject.toml", "tool.coverage.run"),
];

/// The part of the source that the project's coverage settings name, or else all of it.
fn measured_files<'a>(target: Target<'a>) -> BTreeSet<&'a Utf8Path> {
    let mut named = Vec::new();
    for name in
        setting(&SETTINGS, &["source", "source_pkgs", "source_dirs"], |file| target.read(file))
    {
        // A name may be a folder, a package or a module.
        let as_path = name.replace('.', "/");
        for spelling in [format!("{as_path}.py"), as_path, name] {
            if spelling != "/" {
                named.extend(target.locate(format!("src/{spelling}")));
                named.extend(target.locate(spelling));
            }
        }
    }
    let narrowed: BTreeSet<&Utf8Path> =
        target.sources().filter(|path| named.iter().any(|top| path.starts_with(top))).collect();
    if narrowed.is_empty() { target.sources().collect() } else { narrowed }
}

/// The folders to name to coverage.py. It finds a file that was never imported only through an
/// unbroken line of `__init__.py` files, so each folder that starts such a line is named.
pub fn roots(target: Target) -> BTreeSet<Utf8PathBuf> {
    let mut dirs = BTreeSet::new();
    for path in measured_files(target) {
        dirs.extend(target.tree.root.join(path).parent().map(Utf8Path::to_owned));
    }
    let is_reached = |dir: &Utf8Path| {
        dir.join("__init__.py").exists() && dir.parent().is_some_and(|parent| dirs.contains(parent))
    };
    dirs.iter().filter(|dir| !is_reached(dir)).cloned().collect()
}

/// Reads the LCOV report that `tool` wrote.
pub fn read(target: Target, tool: &str, report: &Utf8Path) -> Measured<Coverage> {
    let mut coverage = own_source(target, read_report(tool, report, lcov::read)?);
    let measured = measured_files(target);
    coverage.files.retain(|path, _| measured.contains(path.as_path()));
    Ok(coverage)
}
