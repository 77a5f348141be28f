//! The arguments with which a project runs pytest.

use std::collections::BTreeSet;

use camino::Utf8Path;

use crate::declared::Invocation;
use crate::languages::Target;
use crate::model::Role;
use crate::sys::fs;
use crate::text::regex;

/// The options that decide which tests run and how they are judged. The others are left out, since
/// most are about output or belong to a plugin that may not be installed.
const OPTIONS: [&str; 12] = [
    "-m",
    "-W",
    "-c",
    "-o",
    "--override-ini",
    "--ignore",
    "--ignore-glob",
    "--deselect",
    "--import-mode",
    "--doctest-glob",
    "--ds",
    "--asyncio-mode",
];

#[derive(Clone, Debug, Default)]
pub struct PytestCommand {
    pub options: Vec<String>,
    /// From the package's folder. With none, pytest goes by its settings.
    pub paths: Vec<String>,
    pub vars: Vec<(String, String)>,
    /// How many processes the project asks xdist for.
    pub processes: Option<String>,
    /// Whether it runs only the doctests that the main command leaves out.
    pub is_for_doctests: bool,
    /// Whether nothing but directives in the doctests shows that the project runs them.
    pub is_implied: bool,
}

/// The main command, and one more for doctests if the project runs those apart.
pub fn all(target: Target) -> Vec<PytestCommand> {
    let main_runs = main_runs(target);
    let mut main = main_runs.first().map(|run| command(target, run)).unwrap_or_default();
    for run in main_runs.iter().skip(1) {
        let mut other = command(target, run);
        // The main command reaches every folder that any run does.
        if other.paths.is_empty() || main.paths.is_empty() {
            main.paths.clear();
        } else {
            other.paths.retain(|path| {
                !main.paths.iter().any(|known| Utf8Path::new(path).starts_with(known))
            });
            main.paths.extend(other.paths);
        }
        // Together, the runs of one script leave out only what each of them does.
        if run.origin() == main_runs[0].origin() {
            main.options
                .retain(|option| !leaves_tests_out(option) || other.options.contains(option));
        }
    }
    let mut commands = vec![main];
    if let Some(run) = doctest_run(target) {
        commands.push(PytestCommand { is_for_doctests: true, ..command(target, run) });
    } else {
        commands.extend(implied_doctests(target));
    }
    commands
}

fn leaves_tests_out(option: &str) -> bool {
    regex!("^(-m|-k|--ignore|--deselect)").is_match(option)
}

/// Whether the commands of `all` run every test that this one of the project's would.
pub fn include(target: Target, run: &Invocation) -> bool {
    let wanted = command(target, run);
    let includes = |own: &PytestCommand| {
        let is_within = |path: &String| {
            own.paths.iter().any(|own| own == "." || Utf8Path::new(path).starts_with(own))
        };
        let reaches_all = own.paths.is_empty()
            || (!wanted.paths.is_empty() && wanted.paths.iter().all(is_within));
        let leaves_out_more = own
            .options
            .iter()
            .any(|option| leaves_tests_out(option) && !wanted.options.contains(option));
        reaches_all && !leaves_out_more && (!own.is_for_doctests || has_doctests(run))
    };
    runs(target).any(|usable| usable == run) && all(target).iter().any(includes)
}

/// The runs that need nothing more, and that are not just for benchmarks or examples.
fn runs<'a>(target: Target<'a>) -> impl Iterator<Item = &'a Invocation> {
    target.declared.iter().filter(move |run| {
        let is_aside = |path: &camino::Utf8PathBuf| {
            target.tree.under(path).all(|(_, role)| !matches!(role, Role::Source | Role::Test))
        };
        let is_only_aside =
            !run.paths.is_empty() && run.paths.iter().all(is_aside) && !has_doctests(run);
        run.is_of("pytest") && !run.needs_services && !is_only_aside
    })
}

fn has_doctests(run: &Invocation) -> bool {
    run.has_flag("--doctest-modules") || run.has_flag("--doctest-glob")
}

/// The runs that reach the project's test files. The first decides the options.
fn main_runs<'a>(target: Target<'a>) -> Vec<&'a Invocation> {
    let reaches_tests =
        |run: &&Invocation| !target.has_tests() || target.test_files().any(|path| run.covers(path));
    runs(target).filter(reaches_tests).collect()
}

fn doctest_run<'a>(target: Target<'a>) -> Option<&'a Invocation> {
    if main_runs(target).first().is_some_and(|run| has_doctests(run)) {
        return None;
    }
    runs(target).find(|run| has_doctests(run))
}

/// A directive such as `# doctest: +SKIP` is of use only to a project that runs its doctests. That
/// decides if nothing else says how its tests are run.
fn implied_doctests(target: Target) -> Option<PytestCommand> {
    let is_configured = ["pyproject.toml", "setup.cfg", "pytest.ini", "tox.ini"]
        .iter()
        .any(|file| target.read(file).contains("--doctest"));
    if is_configured || target.declared.iter().any(Invocation::is_test) {
        return None;
    }
    let texts = fs::texts(&target.tree.root, target.sources());
    let with_directives =
        texts.iter().filter(|(_, text)| regex!(r">>>.*# doctest: *[+-]").is_match(text));
    let paths: BTreeSet<&str> =
        with_directives.filter_map(|(path, _)| target.own_file(path)?.iter().next()).collect();
    if paths.is_empty() {
        return None;
    }
    Some(PytestCommand {
        options: vec!["--doctest-modules".into()],
        paths: paths.into_iter().map(str::to_owned).collect(),
        vars: Vec::new(),
        processes: None,
        is_for_doctests: true,
        is_implied: true,
    })
}

fn command(target: Target, run: &Invocation) -> PytestCommand {
    let mut options = Vec::new();
    for name in OPTIONS {
        let separator = if name.starts_with("--") { "=" } else { "" };
        options.extend(
            run.values_of(&[name]).into_iter().map(|value| format!("{name}{separator}{value}")),
        );
    }
    // A `-k` that selects tests is a shortcut for a person. One that leaves some out is a rule.
    for (flag, start) in [("-k", "not "), ("-p", "no:")] {
        let values = run
            .values_of(&[flag])
            .into_iter()
            .filter(|value| value.starts_with(start) && *value != "no:cacheprovider");
        options.extend(values.map(|value| format!("{flag}{value}")));
    }
    let is_kept = regex!(
        r"^(--doctest-(modules|ignore-import-errors|continue-on-failure)|--strict-(markers|config)|-W.+)$"
    );
    options.extend(run.command.args.iter().filter(|word| is_kept.is_match(word)).cloned());

    let mut paths = Vec::new();
    for path in run.paths.iter().filter_map(|path| path.strip_prefix(&target.package.dir).ok()) {
        paths.push(if path == "" { ".".to_owned() } else { path.to_string() });
    }
    let processes = run
        .value_of(&["-n", "--numprocesses"])
        .filter(|count| regex!(r"^(\d+|auto|logical)$").is_match(count));
    let processes = processes.map(str::to_owned);
    PytestCommand { options, paths, vars: run.vars.clone(), processes, ..PytestCommand::default() }
}
