//! A Python package's interpreter, and what it lacks.

use super::manifest::wanted_by;
use crate::formats::settings::ini_value;
use crate::languages::Target;
use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;
use toml::Table;

use super::manifest::{Requirements, distribution, install_requires, lookup, requirement_lines};
use crate::model::{Measured, Unavailable};
use crate::project::{Context, Package, has_marker};
use crate::sys::fs;
use crate::sys::process::Command;
use crate::text;

/// A marker of each project manager, how it adds a tool, and how it installs what is declared.
const MANAGERS: [(&str, &str, &str); 5] = [
    ("uv.lock", "uv add --dev", "uv sync"),
    ("poetry.lock", "poetry add --group dev", "poetry install"),
    ("pyproject.toml#[tool.poetry]", "poetry add --group dev", "poetry install"),
    ("pdm.lock", "pdm add --dev", "pdm install"),
    ("Pipfile", "pipenv install --dev", "pipenv install --dev"),
];

#[derive(Clone, Debug, Default)]
pub struct PythonEnv {
    pub interpreter: Utf8PathBuf,
    /// The interpreter as a person would type it in the package's folder.
    pub typed_as: String,
    /// The folder of the environment, if it is a virtual or a conda one.
    pub prefix: Option<Utf8PathBuf>,
    pub has_pytest: bool,
    pub has_pytest_cov: bool,
    pub has_coverage: bool,
    pub has_xdist: bool,
    /// Every requirement that the package declares, in any group.
    pub declared: Vec<String>,
    /// The declared dependencies that are not installed.
    pub missing: Vec<String>,
    /// The same among extras and development groups.
    pub missing_optional: Vec<String>,
    /// The modules of the standard library.
    pub stdlib: Vec<String>,
    /// Where the interpreter looks for modules.
    pub search_path: Vec<Utf8PathBuf>,
    /// The command that installs a package, without the package's name.
    pub installer: String,
    /// The command that installs everything that is declared, if the project's manager has one.
    sync: Option<String>,
}

impl PythonEnv {
    /// The folders that hold installed packages.
    pub fn site_dirs(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        self.search_path.iter().filter(|dir| dir.as_str().ends_with("-packages"))
    }

    /// The requirement that names this distribution, if there is one.
    pub fn requirement(&self, name: &str) -> Option<&String> {
        self.declared.iter().find(|requirement| distribution(requirement) == name)
    }

    /// The requirements that are not installed, and that the text of a failure shows to be needed.
    pub fn needed_by(&self, target: Target, failure: &str) -> Vec<String> {
        let named = wanted_by(failure, &[self.missing.as_slice(), &self.missing_optional].concat());
        let is_own = |module: &str| {
            let top = module.split('.').next().unwrap_or_default();
            top.is_empty()
                || self.stdlib.iter().any(|name| name == top)
                || target.tree.has_module(top)
        };
        if !named.is_empty() || super::manifest::modules_not_found(failure).into_iter().all(is_own)
        {
            return named;
        }
        // A module may be named quite unlike the distribution that has it.
        let is_tool = text::regex!(
            r"(?i)^(bump|twine|wheel|build|pip|setuptools|sphinx|mkdocs|tox|nox|flake8|pylint|mypy|black|isort|ruff|pre-commit|cov|codecov|pytest|types-)"
        );
        self.missing.iter().filter(|requirement| !is_tool.is_match(requirement)).cloned().collect()
    }

    /// Says that these requirements are not installed, and gives the command that installs them.
    pub fn lacks(&self, package: &Package, requirements: &[String]) -> Unavailable {
        let is_declared =
            |name| self.missing.contains(name) || self.missing_optional.contains(name);
        let command = match &self.sync {
            Some(sync) if requirements.iter().all(is_declared) => sync.clone(),
            _ => {
                let words: Vec<_> =
                    requirements.iter().map(|name| text::shell_word(name)).collect();
                format!("{} {}", self.installer, words.join(" "))
            }
        };
        let names = text::list(requirements, 5);
        Unavailable::new(
            format!("the Python environment of `{}` lacks {names}", self.typed_as),
            format!("Run `{}`.", package.pasteable(&command)),
        )
    }
}

/// What `probe.py` prints.
#[derive(Deserialize)]
struct Answer {
    executable: Utf8PathBuf,
    has_pip: bool,
    has_pytest: bool,
    has_pytest_cov: bool,
    has_coverage: bool,
    has_xdist: bool,
    missing: Vec<String>,
    missing_optional: Vec<String>,
    search_path: Vec<Utf8PathBuf>,
    stdlib: Vec<String>,
}

/// `dirs` are the package's folder and those above it. It is an error if the project has an
/// interpreter of its own that does not work.
pub async fn find(cx: &Context, dirs: &[Utf8PathBuf]) -> Measured<Option<PythonEnv>> {
    let requirements = requirements(&dirs[0]);
    match own_interpreter(cx, dirs).await {
        Some(interpreter) => Ok(Some(probe(cx, interpreter.as_str(), dirs, &requirements).await?)),
        None => Ok(from_path(cx, dirs, &requirements).await),
    }
}

/// The interpreter of the project's environment, else of the active one.
async fn own_interpreter(cx: &Context, dirs: &[Utf8PathBuf]) -> Option<Utf8PathBuf> {
    let mut names = Vec::from_iter(cx.env.var("UV_PROJECT_ENVIRONMENT"));
    names.extend([".venv", "venv", "env", ".conda"]);
    for dir in dirs {
        if let Some(found) = names.iter().find_map(|name| interpreter_in(dir.join(name))) {
            return Some(found);
        }
        if let Ok(recorded) = fs::read_text(&dir.join(".pdm-python")) {
            return Some(recorded.trim().into());
        }
        if let Some(found) = managed_prefix(cx, dir).await.and_then(interpreter_in) {
            return Some(found);
        }
    }
    ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().find_map(|name| interpreter_in(cx.env.path(name)?))
}

/// A dangling link counts, so that a broken environment is reported and not passed over.
fn interpreter_in(prefix: Utf8PathBuf) -> Option<Utf8PathBuf> {
    let interpreter = prefix.join("bin/python");
    interpreter.symlink_metadata().is_ok().then_some(interpreter)
}

/// An environment that Poetry, Pipenv or conda keeps outside the project.
async fn managed_prefix(cx: &Context, dir: &Utf8Path) -> Option<Utf8PathBuf> {
    let command =
        if has_marker(dir, "poetry.lock") || has_marker(dir, "pyproject.toml#[tool.poetry") {
            Command::new(&cx.env, "poetry", dir).args(["env", "info", "--path"])
        } else if has_marker(dir, "Pipfile") {
            Command::new(&cx.env, "pipenv", dir).arg("--venv")
        } else if has_marker(dir, "hatch.toml#[envs")
            || has_marker(dir, "pyproject.toml#[tool.hatch.envs")
        {
            return hatch_prefix(cx, dir).await;
        } else {
            return conda_prefix(cx, dir);
        };
    let output = command.run().await.ok()?;
    output.success().then(|| output.stdout.trim().into())
}

/// hatch tells where an environment would be, whether or not it has been made.
async fn hatch_prefix(cx: &Context, dir: &Utf8Path) -> Option<Utf8PathBuf> {
    for name in ["test", "hatch-test", "default"] {
        let output =
            Command::new(&cx.env, "hatch", dir).args(["env", "find", name]).run().await.ok()?;
        let mut prefixes = output.stdout.lines().map(Utf8PathBuf::from);
        if let Some(made) = prefixes.find(|prefix| prefix.join("pyvenv.cfg").exists()) {
            return Some(made);
        }
    }
    None
}

fn conda_prefix(cx: &Context, dir: &Utf8Path) -> Option<Utf8PathBuf> {
    let files = ["environment.yml", "environment.yaml"];
    let declared = files.iter().find_map(|name| fs::read_text(&dir.join(name)).ok())?;
    let name = &text::regex!(r#"(?m)^name:\s*["']?([\w.-]+)"#).captures(&declared)?[1];
    let known = fs::read_text(&cx.env.path("HOME")?.join(".conda/environments.txt")).ok()?;
    known.lines().map(Utf8PathBuf::from).find(|prefix| prefix.file_name() == Some(name))
}

/// The first interpreter on `PATH` that has pytest, else the first that works.
async fn from_path(
    cx: &Context,
    dirs: &[Utf8PathBuf],
    requirements: &Requirements,
) -> Option<PythonEnv> {
    let mut programs = vec!["python3".to_owned(), "python".to_owned()];
    if let Some(pytest) = Command::new(&cx.env, "pytest", &dirs[0]).find()
        && let Ok(pytest) = pytest.canonicalize()
    {
        programs.push(pytest.with_file_name("python").to_string_lossy().into_owned());
    }
    let mut first = None;
    for program in programs {
        let Ok(python) = probe(cx, &program, dirs, requirements).await else { continue };
        if python.has_pytest && (first.is_none() || python.missing.is_empty()) {
            return Some(python);
        }
        first.get_or_insert(python);
    }
    first
}

async fn probe(
    cx: &Context,
    program: &str,
    dirs: &[Utf8PathBuf],
    requirements: &Requirements,
) -> Measured<PythonEnv> {
    let dir = &dirs[0];
    let typed_as = text::shell_word(
        Utf8Path::new(program).strip_prefix(dir).map_or(program, Utf8Path::as_str),
    )
    .into_owned();
    let broken = |output: &str| {
        let cause = format!("the project's interpreter, `{typed_as}`, does not work");
        Unavailable::new(cause, "Make the environment again, with Python 3.8 or later.")
            .with_output(output)
    };
    let input = serde_json::json!([requirements.required, requirements.optional]).to_string();
    let command = Command::new(&cx.env, program, dir).args(["-B", "-c", include_str!("probe.py")]);
    let output = command.input(input).run().await.map_err(|error| broken(&error.to_string()))?;
    let answer: Answer = (output.stdout.lines().last())
        .and_then(|line| serde_json::from_str(line).ok())
        .ok_or_else(|| broken(&output.printed()))?;

    let manager =
        MANAGERS.iter().find(|(marker, ..)| dirs.iter().any(|dir| has_marker(dir, marker)));
    let installer = match manager {
        Some((_, add, _)) => (*add).to_owned(),
        None if answer.has_pip => format!("{typed_as} -m pip install"),
        None => format!("uv pip install --python {typed_as}"),
    };
    let is_environment = |prefix: &&Utf8Path| {
        prefix.join("pyvenv.cfg").exists() || prefix.join("conda-meta").exists()
    };
    Ok(PythonEnv {
        prefix: answer.executable.ancestors().nth(2).filter(is_environment).map(Utf8Path::to_owned),
        interpreter: answer.executable,
        typed_as,
        has_pytest: answer.has_pytest,
        has_pytest_cov: answer.has_pytest_cov,
        has_coverage: answer.has_coverage,
        has_xdist: answer.has_xdist,
        declared: [requirements.required.as_slice(), &requirements.optional].concat(),
        missing: answer.missing,
        missing_optional: answer.missing_optional,
        search_path: answer.search_path,
        stdlib: answer.stdlib,
        installer,
        sync: manager.map(|(.., sync)| (*sync).to_owned()),
    })
}

fn requirements(dir: &Utf8Path) -> Requirements {
    let read = |name: &str| fs::read_text(&dir.join(name)).unwrap_or_default();
    let pyproject: Table = read("pyproject.toml").parse().unwrap_or_default();
    let mut found = Requirements::default();
    found.add_pyproject(&pyproject);
    found.add_pipfile(&read("Pipfile").parse().unwrap_or_default());
    found.required.extend(requirement_lines(
        &ini_value(&read("setup.cfg"), "options", "install_requires").unwrap_or_default(),
    ));
    found.required.extend(install_requires(&read("setup.py")));
    let for_tests = ini_value(&read("tox.ini"), "testenv", "deps").unwrap_or_default();
    found.optional.extend(requirement_lines(&for_tests));
    // Beside a project's own list, such a file may serve its docs or its deployment.
    let declares_own =
        lookup(&pyproject, "project.dependencies").is_some() || !found.required.is_empty();
    for name in fs::children(dir).iter().filter_map(|path| path.file_name()) {
        if name.contains("requirements") && name.ends_with(".txt") {
            let is_main = name == "requirements.txt" && !declares_own;
            let list = if is_main { &mut found.required } else { &mut found.optional };
            list.extend(requirement_lines(&read(name)));
        }
    }
    if let Some(own) = lookup(&pyproject, "project.name").and_then(|name| name.as_str()) {
        found.optional.retain(|requirement| distribution(requirement) != distribution(own));
    }
    found
}
