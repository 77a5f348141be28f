//! Finds the program in a command, behind wrappers such as `npx` or `uv run`.

use crate::config::catalog::{PROGRAMS, ProgramSpec, Purpose};
use crate::text::regex;

/// The flags of nyc and c8 that take a value.
const ISTANBUL_FLAGS: &[&str] = &[
    "--reporter",
    "-r",
    "--lines",
    "--branches",
    "--functions",
    "--statements",
    "--require",
    "--include",
    "--exclude",
    "-x",
];

/// The words that run another command, each with its own flags that take a value.
const WRAPPERS: [(&str, &[&str]); 24] = [
    (
        "uv run",
        &[
            "--with",
            "--extra",
            "--group",
            "--only-group",
            "--python",
            "-p",
            "--package",
            "--resolution",
        ],
    ),
    ("uvx", &["--with", "--from", "--python"]),
    ("uv tool run", &["--with", "--from", "--python"]),
    ("pipx run", &["--spec"]),
    ("poetry run", &[]),
    ("pdm run", &[]),
    ("pipenv run", &[]),
    ("rye run", &[]),
    (
        "coverage run",
        &[
            "--source",
            "--include",
            "--omit",
            "--rcfile",
            "--data-file",
            "--context",
            "--concurrency",
        ],
    ),
    ("python", &["-W", "-X"]),
    ("npx", &["--package", "-p"]),
    ("npm exec", &["--package"]),
    ("pnpm exec", &[]),
    ("yarn exec", &[]),
    ("bunx", &[]),
    ("bundle exec", &[]),
    ("composer exec", &[]),
    ("php", &["-d"]),
    ("nyc", ISTANBUL_FLAGS),
    ("c8", ISTANBUL_FLAGS),
    ("cross-env", &[]),
    ("env", &["-u"]),
    ("time", &[]),
    ("exec", &[]),
];

/// A command, taken apart at the end of the words that name its program.
#[derive(Clone, Debug, PartialEq)]
pub struct Recognised {
    /// The program's name in `config/programs.yaml`, or else its first word.
    pub name: String,
    pub spec: Option<&'static ProgramSpec>,
    /// The words that start it, such as `ruff check`.
    pub start: Vec<String>,
    pub args: Vec<String>,
    /// The variables that a wrapper such as `env` sets.
    pub vars: Vec<(String, String)>,
    /// Whether the first word is a module or a script for the Python interpreter.
    pub is_for_python: bool,
}

impl Recognised {
    pub fn purpose(&self) -> Purpose {
        self.spec.map_or(Purpose::Unknown, |spec| spec.purpose)
    }

    /// Whether, as it is written, it would change the project's files.
    pub fn rewrites_files(&self) -> bool {
        let has = |flag: &str| self.args.iter().any(|word| word == flag);
        let writes =
            ["--fix", "--write", "--apply", "--write-changes", "--in-place"].into_iter().any(has);
        let only_reports =
            ["--check", "--check-only", "-c", "--diff", "-d", "-l", "--list-different"]
                .into_iter()
                .any(has);
        match self.purpose() {
            Purpose::Formats => writes || has("-w") || !only_reports,
            _ => writes,
        }
    }

    /// The same command in the form that only checks. Returns `None` if it is no check at all.
    pub fn as_check(mut self) -> Option<Self> {
        let Some(spec) = self.spec else { return Some(self) };
        if self
            .args
            .iter()
            .any(|word| spec.unless.iter().any(|flag| word.split('=').next() == Some(flag)))
        {
            return None;
        }
        self.args = without_flags(&self.args, &spec.drop);
        if let Some(flag) = &spec.check_flag
            && !self.args.contains(flag)
        {
            self.args.insert(0, flag.clone());
        }
        // ruff needs its subcommand since version 0.5.
        if self.start == ["ruff"] {
            self.start.push("check".into());
        }
        Some(self)
    }

    /// The words that start it. A known program loses its folder and its version, since it is
    /// looked for in the project's own environment.
    pub fn typed_start(&self) -> Vec<String> {
        let mut words = self.start.clone();
        if self.spec.is_some() && !words[0].ends_with(".py") {
            words[0] = regex!(r"^.*/|@.*$").replace_all(&words[0], "").into_owned();
        }
        words
    }

    /// The whole command, with `flags` added ahead of any `--`.
    pub fn line(&self, python: &str, flags: &[String]) -> Vec<String> {
        let mut words = self.typed_start();
        if words[0].ends_with(".py") {
            words.insert(0, python.into());
        } else if self.is_for_python && !words[0].contains('/') {
            words.splice(..0, [python.into(), "-m".into()]);
        }
        let end = self.args.iter().position(|word| word == "--").unwrap_or(self.args.len());
        words.extend_from_slice(&self.args[..end]);
        words.extend(flags.iter().filter(|flag| !self.args.contains(flag)).cloned());
        words.extend_from_slice(&self.args[end..]);
        words
    }
}

/// Returns `None` if the words name no program.
pub fn recognise(words: &[String]) -> Option<Recognised> {
    let mut rest = words;
    let mut vars = Vec::new();
    let mut is_for_python = false;
    loop {
        let first = rest.first()?;
        if let Some(found) = regex!(r"^([A-Za-z_](?-u:\w*))=(.*)").captures(first) {
            vars.push((found[1].to_owned(), found[2].to_owned()));
            rest = &rest[1..];
            continue;
        }
        let known = longest_known_start(rest);
        let wrapper = WRAPPERS
            .iter()
            .find_map(|(start, flags)| Some((length_of(start, rest)?, *start, *flags)));
        match wrapper {
            Some((length, start, flags)) if known.is_none_or(|(known, ..)| known < length) => {
                is_for_python |= matches!(start, "python" | "coverage run");
                let after = after_flags(&rest[length..], flags);
                if start == "python" {
                    vars.extend(warning_filters(&rest[length..rest.len() - after.len()]));
                }
                rest = after;
            }
            // A package manager also runs the programs of the project's dependencies.
            _ if matches!(first.as_str(), "yarn" | "pnpm")
                && longest_known_start(&rest[1..])
                    .is_some_and(|(.., spec)| spec.toolchain.is_some()) =>
            {
                rest = &rest[1..];
            }
            _ => {
                let length = known.map_or(1, |(length, ..)| length);
                return Some(Recognised {
                    name: known.map_or(first.clone(), |(_, name, _)| name.to_owned()),
                    spec: known.map(|(.., spec)| spec),
                    start: rest[..length].to_vec(),
                    args: rest[length..].to_vec(),
                    vars,
                    is_for_python,
                });
            }
        }
    }
}

/// The entry that starts with most of these words: how many those are, its name, and the entry.
fn longest_known_start(words: &[String]) -> Option<(usize, &'static str, &'static ProgramSpec)> {
    let mut matches = Vec::new();
    for (name, spec) in PROGRAMS.iter() {
        let starts = if spec.starts.is_empty() { std::slice::from_ref(name) } else { &spec.starts };
        let lengths = starts.iter().filter_map(|start| length_of(start, words));
        matches.extend(lengths.map(|length| (length, name.as_str(), spec)));
    }
    matches.into_iter().max_by_key(|(length, ..)| *length)
}

/// How many words `start` has, if `words` begin with them. The program may have a path or a
/// version.
fn length_of(start: &str, words: &[String]) -> Option<usize> {
    let program = words.first()?.rsplit('/').next()?;
    let program = regex!(r"^(python)[\d.]*$|^([\w-]+)@.*$").replace(program, "$1$2");
    let mut given = std::iter::once(&*program).chain(words[1..].iter().map(String::as_str));
    start.split(' ').all(|word| given.next() == Some(word)).then(|| start.split(' ').count())
}

/// The variable that does what the interpreter's `-W` flags do.
fn warning_filters(flags: &[String]) -> Option<(String, String)> {
    let line = flags.join(" ");
    let filters =
        Vec::from_iter(regex!(r"-W ?(\S+)").captures_iter(&line).map(|found| found[1].to_owned()));
    if filters.is_empty() {
        return None;
    }
    Some(("PYTHONWARNINGS".to_owned(), filters.join(",")))
}

fn after_flags<'a>(mut words: &'a [String], with_values: &[&str]) -> &'a [String] {
    while let Some(flag) = words.first().filter(|word| word.starts_with('-')) {
        let length = if with_values.contains(&flag.as_str()) { 2 } else { 1 };
        words = words.get(length..).unwrap_or_default();
    }
    words
}

/// Takes out these flags. One that ends in `=` takes a value, which goes with it.
pub fn without_flags(words: &[String], flags: &[impl AsRef<str>]) -> Vec<String> {
    let has = |flag: &str| flags.iter().any(|known| known.as_ref() == flag);
    let mut kept = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let name = word.split('=').next().unwrap_or_default();
        if has(&format!("{word}=")) {
            words.next();
        } else if !has(name) && !has(&format!("{name}=")) {
            kept.push(word.clone());
        }
    }
    kept
}
