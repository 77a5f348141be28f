//! Reads what GCC, Clang, the linker and the build systems print.

use camino::{Utf8Path, Utf8PathBuf};

use crate::formats::findings;
use crate::languages::Target;
use crate::model::{Finding, MOST_FINDINGS_OF_A_TOOL, Role, Severity};
use crate::project::PathMatcher;
use crate::text::{self, regex};

pub fn is_header(path: &Utf8Path) -> bool {
    !matches!(path.extension(), Some("c" | "cc" | "cpp" | "cxx"))
}

pub struct CompilerOutput<'a> {
    target: Target<'a>,
    tool: &'static str,
    /// The folder that relative paths start from.
    dir: &'a Utf8Path,
    matcher: PathMatcher<'a>,
    /// The source file that the messages are now about.
    unit: Utf8PathBuf,
    /// The last place in the project that a message named. An error in a library's template belongs there.
    last_place: Option<(Utf8PathBuf, u32)>,
    /// Each finding, with the source file that was being compiled.
    pub findings: Vec<(Utf8PathBuf, Finding)>,
}

impl<'a> CompilerOutput<'a> {
    pub fn new(target: Target<'a>, tool: &'static str, dir: &'a Utf8Path) -> Self {
        let matcher = PathMatcher::new(target.tree);
        Self {
            target,
            tool,
            dir,
            matcher,
            unit: Utf8PathBuf::new(),
            last_place: None,
            findings: Vec::new(),
        }
    }

    pub fn push(&mut self, line: &str) {
        let line = text::plain(line);
        let place =
            regex!(r"^(?:In file included from |\s+from )?([^\s:][^:]*):(\d+)[:,]").captures(&line);
        let own = place.and_then(|place| Some((self.own_file(&place[1])?, place[2].parse().ok()?)));
        if let Some((path, _)) = &own {
            if !is_header(path) {
                self.unit.clone_from(path);
            }
            self.last_place.clone_from(&own);
        }
        let finding = match self.of_linker(&line) {
            None => self.of_compiler(&line, own.map(|(path, _)| path)),
            found => found,
        };
        if self.findings.len() <= MOST_FINDINGS_OF_A_TOOL {
            self.findings.extend(finding.map(|finding| (self.unit.clone(), finding)));
        }
    }

    fn of_compiler(&self, line: &str, own: Option<Utf8PathBuf>) -> Option<Finding> {
        if !regex!(r"^\S[^:]*:\d+(:\d+)?: (fatal error|error|warning): ").is_match(line) {
            return None;
        }
        let finding = findings::lines(self.tool, line).pop()?;
        if finding.severity == Severity::Warning {
            let is_own =
                own.as_ref().is_some_and(|path| self.target.tree.role(path) != Some(Role::Foreign));
            return is_own.then_some(Finding { path: own, ..finding });
        }
        if own.is_some() {
            return Some(Finding { path: own, ..finding });
        }
        let message = format!("{} (in {})", finding.message, finding.place()?);
        let (path, line) = self.last_place.clone().unzip();
        Some(Finding { message, path, line, column: None, ..finding })
    }

    fn of_linker(&self, line: &str) -> Option<Finding> {
        let complaint = regex!(
            r"(?:([^\s:]+):(?:(\d+):?)?(?:\(\S+\):)? )?((?:undefined reference to|multiple definition of) `[^']*'|(?:undefined|duplicate) symbol: .*)"
        );
        let found = complaint.captures(line)?;
        let path = found.get(1).and_then(|written| self.matcher.find(written.as_str().into(), &[]));
        Some(Finding {
            code: Some("link".into()),
            path: path.map(Utf8Path::to_owned),
            line: path.and(found.get(2)).and_then(|line| line.as_str().parse().ok()),
            ..Finding::error(self.tool, &found[3])
        })
    }

    fn own_file(&self, written: &str) -> Option<Utf8PathBuf> {
        let path = self.target.locate(self.dir.join(written))?;
        self.target.tree.role(&path).is_some().then_some(path)
    }
}

/// The errors that CMake or Meson found in the build files.
pub fn build_file_errors(target: Target, tool: &str, printed: &str) -> Vec<Finding> {
    let error = regex!(
        r"(?mx) ^CMake\ Error(?:\ (?:at|in)\ (?<path>[^:\n]+)(?::(?<line>\d+))?)?[^:\n]*:(?<message>.*\n(?:\ \ .*\n|\n)*)
        | ^(?:(?<meson_path>[^:\n]+):(?<meson_line>\d+):\d+:\ )?ERROR:(?<meson_message>.*)"
    );
    let mut errors = Vec::new();
    for found in error.captures_iter(&text::plain(printed)) {
        let field = |name: &str| found.name(name).or(found.name(&format!("meson_{name}")));
        let words = field("message").map_or("", |message| message.as_str()).split_whitespace();
        let path = field("path").and_then(|path| target.locate(path.as_str()));
        errors.push(Finding {
            code: Some("build-script".into()),
            path: path.filter(|path| target.tree.role(path).is_some()),
            line: field("line").and_then(|line| line.as_str().parse().ok()),
            ..Finding::error(tool, text::head(&Vec::from_iter(words).join(" ")))
        });
    }
    errors
}
