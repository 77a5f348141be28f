//! A Python package's interpreter, and what it lacks.

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;
use toml::Table;

use super::manifest::{
    Requirements, distribution, ini_value, install_requires, lookup, requirement_lines,
};
use crate::model::{Measured, Package, PythonEnv, Toolchain, Tree, Unavailable};
use crate::sys::env;
use crate::sys::fs::{self, Stamp};
use crate::sys::process::Command;
use crate::text;
use crate::tools::selection::has_marker;

/// A marker of each project manager, how it adds a tool, and how it installs what is declared.
const MANAGERS: [(&str, &str, &str); 5] = [
    ("uv.lock", "uv add --dev", "uv sync"),
    ("poetry.lock", "poetry add --group dev", "poetry install"),
    ("pyproject.toml#[tool.poetry]", "poetry add --group dev", "poetry install"),
    ("pdm.lock", "pdm add --dev", "pdm install"),
    ("Pipfile", "pipenv install --dev", "pipenv install --dev"),
];

/// What `probe.py` prints.
#[derive(Deserialize)]
struct Answer {
    executable: Utf8PathBuf,
    has_pip: bool,
    has_pytest: bool,
    has_pytest_cov: bool,
    missing: Vec<String>,
    missing_optional: Vec<String>,
    search_path: Vec<Utf8PathBuf>,
    stdlib: Vec<String>,
}

pub async fn toolchain(tree: &Tree, package: &Package) -> Toolchain {
    let dirs: Vec<Utf8PathBuf> = crate::project::up_to_root(tree, package).collect();
    let requirements = requirements(&dirs[0]);
    let found = match own_interpreter(&dirs).await {
        Some(interpreter) => probe(interpreter.as_str(), &dirs, &requirements).await.map(Some),
        None => Ok(from_path(&dirs, &requirements).await),
    };
    match found {
        Ok(python) => {
            let prefix = python.as_ref().and_then(|python| python.prefix.as_ref());
            Toolchain {
                bins: prefix.map(|dir| dir.join("bin")).into_iter().collect(),
                python,
                ..Toolchain::default()
            }
        }
        Err(obstacle) => Toolchain { obstacle: Some(obstacle), ..Toolchain::default() },
    }
}

/// The interpreter of the project's environment, else of the active one.
async fn own_interpreter(dirs: &[Utf8PathBuf]) -> Option<Utf8PathBuf> {
    // A dangling link counts: a broken environment is reported, not passed over.
    let inside = |prefix: Utf8PathBuf| {
        Some(prefix.join("bin/python")).filter(|path| path.symlink_metadata().is_ok())
    };
    for dir in dirs {
        let names = env::current()
            .var("UV_PROJECT_ENVIRONMENT")
            .map(str::to_owned)
            .into_iter()
            .chain([".venv", "venv", "env", ".conda"].map(String::from));
        let recorded = || Some(fs::read_text(&dir.join(".pdm-python")).ok()?.trim().into());
        if let Some(found) =
            names.filter_map(|name| inside(dir.join(name))).next().or_else(recorded)
        {
            return Some(found);
        }
        if let Some(found) = managed_prefix(dir).await.and_then(inside) {
            return Some(found);
        }
    }
    ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().find_map(|name| inside(env::current().path(name)?))
}

/// An environment that Poetry, Pipenv or conda keeps outside the project.
async fn managed_prefix(dir: &Utf8Path) -> Option<Utf8PathBuf> {
    let question =
        if has_marker(dir, "poetry.lock") || has_marker(dir, "pyproject.toml#[tool.poetry") {
            Command::new(&env::current(), "poetry", dir).args(["env", "info", "--path"])
        } else if has_marker(dir, "Pipfile") {
            Command::new(&env::current(), "pipenv", dir).arg("--venv")
        } else {
            return conda_prefix(dir);
        };
    Some(question.run().await.ok().filter(|output| output.success())?.stdout.trim().into())
}

fn conda_prefix(dir: &Utf8Path) -> Option<Utf8PathBuf> {
    let declared = ["environment.yml", "environment.yaml"]
        .iter()
        .find_map(|name| fs::read_text(&dir.join(name)).ok())?;
    let name = text::regex!(r#"(?m)^name:\s*["']?([\w.-]+)"#).captures(&declared)?.get(1)?.as_str();
    let known =
        fs::read_text(&env::current().path("HOME")?.join(".conda/environments.txt")).ok()?;
    known.lines().map(Utf8PathBuf::from).find(|prefix| prefix.file_name() == Some(name))
}

/// The first interpreter on `PATH` that has pytest, else the first that works.
async fn from_path(dirs: &[Utf8PathBuf], requirements: &Requirements) -> Option<PythonEnv> {
    let pytest = Command::new(&env::current(), "pytest", &dirs[0])
        .find()
        .and_then(|path| path.canonicalize().ok());
    let beside_pytest =
        pytest.map(|path| path.with_file_name("python").to_string_lossy().into_owned());
    let mut first = None;
    for program in ["python3".to_owned(), "python".to_owned()].into_iter().chain(beside_pytest) {
        match probe(&program, dirs, requirements).await {
            Ok(python) if python.has_pytest && (first.is_none() || python.missing.is_empty()) => {
                return Some(python);
            }
            Ok(python) => _ = first.get_or_insert(python),
            Err(_) => {}
        }
    }
    first
}

async fn probe(
    program: &str,
    dirs: &[Utf8PathBuf],
    requirements: &Requirements,
) -> Measured<PythonEnv> {
    let dir = &dirs[0];
    let spelled = text::shell_word(
        Utf8Path::new(program).strip_prefix(dir).map_or(program, Utf8Path::as_str),
    )
    .into_owned();
    let broken = |output: &str| {
        let cause = format!("the project's interpreter, `{spelled}`, does not work");
        Unavailable::new(cause, "Make the environment again, with Python 3.8 or later.")
            .with_output(output)
    };
    let input = serde_json::json!([requirements.required, requirements.optional]).to_string();
    let command =
        Command::new(&env::current(), program, dir).args(["-B", "-c", include_str!("probe.py")]);
    let output = command.input(input).run().await.map_err(|error| broken(&error.to_string()))?;
    let answer: Answer = (output.stdout.lines().last())
        .and_then(|line| serde_json::from_str(line).ok())
        .ok_or_else(|| broken(&output.printed()))?;

    let manager =
        MANAGERS.iter().find(|(marker, ..)| dirs.iter().any(|dir| has_marker(dir, marker)));
    let installer = match manager {
        Some((_, add, _)) => (*add).to_owned(),
        None if answer.has_pip => format!("{spelled} -m pip install"),
        None => format!("uv pip install --python {spelled}"),
    };
    let is_environment = |prefix: &&Utf8Path| {
        prefix.join("pyvenv.cfg").exists() || prefix.join("conda-meta").exists()
    };
    Ok(PythonEnv {
        prefix: answer.executable.ancestors().nth(2).filter(is_environment).map(Utf8Path::to_owned),
        interpreter: answer.executable,
        spelled,
        has_pytest: answer.has_pytest,
        has_pytest_cov: answer.has_pytest_cov,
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
    // Beside a project's own list, such a file may serve its docs or its deployment.
    let declares_own =
        lookup(&pyproject, "project.dependencies").is_some() || !found.required.is_empty();
    for name in fs::children(dir).iter().filter_map(|path| path.file_name()) {
        if name.contains("requirements") && name.ends_with(".txt") {
            let is_main = name == "requirements.txt" && !declares_own;
            if is_main { &mut found.required } else { &mut found.optional }
                .extend(requirement_lines(&read(name)));
        }
    }
    if let Some(own) = lookup(&pyproject, "project.name").and_then(|name| name.as_str()) {
        found.optional.retain(|requirement| distribution(requirement) != distribution(own));
    }
    found
}

/// Python trusts bytecode whose source has the same size and time, even if it was rewritten.
pub fn forget_stale_bytecode(tree: &Tree, package: &Package) {
    let sources = tree.under(&package.dir).filter(|(path, _)| path.extension() == Some("py"));
    let dirs: std::collections::BTreeSet<_> =
        sources.filter_map(|(path, _)| path.parent()).collect();
    for dir in dirs.into_iter().map(|dir| tree.root.join(dir)) {
        for bytecode in fs::children(&dir.join("__pycache__")) {
            let module =
                bytecode.file_name().and_then(|name| name.split('.').next()).unwrap_or_default();
            if let Some((source, compiled)) =
                Stamp::of(&dir.join(format!("{module}.py"))).zip(Stamp::of(&bytecode))
                && source.changed >= compiled.modified
            {
                _ = std::fs::remove_file(bytecode);
            }
        }
    }
}
