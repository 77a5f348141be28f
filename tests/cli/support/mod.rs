//! A scratch project with a home and a `PATH` of its own, holding only the tools that a test names.

pub mod agents;
pub mod fleet;
mod languages;
mod outcome;
pub mod red;

use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub use outcome::Outcome;
use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_moai-loop");
pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");
pub const STATE_FILE: &str = ".moai/cache/.moai_loop_state.json";

/// A project with these tools, or an early return where one is not installed.
macro_rules! project {
    ($($tool:expr),*) => {
        match $crate::support::Project::with(&[$($tool),*]) {
            Some(project) => project,
            None => return,
        }
    };
}

/// Returns from the test here, unless `scripts/test --full` is running it.
macro_rules! full_only {
    () => {
        if $crate::support::is_left_to_full() {
            return;
        }
    };
}

pub struct Project {
    pub root: PathBuf,
    pub outside: PathBuf,
    vars: Vec<(String, String)>,
    _remover: tempfile::TempDir,
}

pub fn tools() -> PathBuf {
    Path::new(REPOSITORY).join("target/tools")
}

fn programs(tool: &str) -> Vec<&str> {
    match tool {
        "pytest" => vec!["python3"],
        "pyright" => vec!["pyright-langserver", "node"],
        "basedpyright" => vec!["basedpyright-langserver"],
        _ if NODE_MODULES.contains(&tool) => vec!["node", "npm"],
        "django" => Vec::new(),
        "oldest-python" => vec!["node"],
        "clients" | "other-clients" | "mcp-sdk" => vec!["node", "python3"],
        "gopls" => vec!["gopls", "go", "gofmt"],
        "c" | "googletest" => vec!["cmake", "ctest", "meson", "ninja", "gcovr", "clang-format"],
        "ruby" => vec!["ruby", "bundle", "rspec", "rubocop"],
        "php" => vec!["php", "phpunit", "phpcs", "phpcbf", "composer"],
        "maven" => vec!["mvn"],
        "gradle" => vec!["gradle", "mvn"],
        other => vec![other],
    }
}

/// The tools that only `scripts/test --full` installs and uses.
const FULL_ONLY: [&str; 18] = [
    "other-clients",
    "googletest",
    "gradle",
    "maven",
    "chromium",
    "nvim",
    "clangd",
    "rust-analyzer",
    "typescript5",
    "frameworks",
    "oldest-python",
    "oldest-javascript",
    "uv",
    "poetry",
    "pdm",
    "pipenv",
    "hatch",
    "micromamba",
];
/// The tools that become a project's `node_modules`, and those that become its `.venv`.
const NODE_MODULES: [&str; 5] =
    ["javascript", "typescript5", "mocha3", "frameworks", "oldest-javascript"];
const ENVIRONMENTS: [&str; 2] = ["django", "oldest-python"];

fn is_full() -> bool {
    std::env::var_os("MOAI_LOOP_TEST_FULL").is_some()
}

/// How many cases of a large suite to run.
pub fn sample(few: usize, all: usize) -> usize {
    if is_full() { all } else { few }
}

/// The rows of a table to run: the first `few`, or with `--full` all of them.
pub fn first<Row>(few: usize, rows: impl IntoIterator<Item = Row>) -> impl Iterator<Item = Row> {
    rows.into_iter().take(sample(few, usize::MAX))
}

/// The rows of a table to run: the first of each group, or with `--full` all of them.
pub fn one_of_each<Row, Group: PartialEq>(
    rows: &[Row],
    group_of: impl Fn(&Row) -> Group,
) -> Vec<&Row> {
    let mut chosen: Vec<&Row> = Vec::new();
    for row in rows {
        if is_full() || chosen.iter().all(|other| group_of(other) != group_of(row)) {
            chosen.push(row);
        }
    }
    chosen
}

/// Whether the rest of this test waits for `--full`. If so, the test is listed as skipped.
pub fn is_left_to_full() -> bool {
    if !is_full() {
        list_as_skipped("runs in whole only with --full");
    }
    !is_full()
}

/// Waits for something that another process does. The limit only keeps a failure from hanging.
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl Project {
    pub fn with(wanted: &[&str]) -> Option<Self> {
        if wanted.iter().any(|tool| FULL_ONLY.contains(tool)) && is_left_to_full() {
            return None;
        }
        let remover = tempfile::Builder::new().prefix("moai-test-").tempdir().unwrap();
        let outside = remover.path().canonicalize().unwrap();
        for dir in ["bin", "home", "tmp", "project"] {
            fs::create_dir(outside.join(dir)).unwrap();
        }
        for program in wanted.iter().flat_map(|tool| programs(tool)) {
            let installed = tools().join("bin").join(program);
            if !installed.exists() {
                skip(program);
                return None;
            }
            _ = symlink(installed, outside.join("bin").join(program));
        }
        let is_group = |tool: &&&str| {
            ["clients", "other-clients", "mcp-sdk"].contains(tool)
                || NODE_MODULES.contains(tool)
                || ENVIRONMENTS.contains(tool)
        };
        for packages in wanted.iter().filter(is_group) {
            if !tools().join(format!("{packages}.installed")).exists() {
                skip(packages);
                return None;
            }
            if ENVIRONMENTS.contains(packages) {
                symlink(tools().join(packages), outside.join("project/.venv")).unwrap();
            } else if NODE_MODULES.contains(packages) {
                symlink(
                    tools().join(packages).join("node_modules"),
                    outside.join("project/node_modules"),
                )
                .unwrap();
            }
        }
        symlink(BINARY, outside.join("bin/moai-loop")).unwrap();
        Some(Self { root: outside.join("project"), outside, vars: Vec::new(), _remover: remover })
    }

    pub fn moved_to(mut self, name: &str) -> Self {
        let root = self.outside.join(name);
        fs::rename(&self.root, &root).unwrap();
        self.root = root;
        self
    }

    pub fn var(mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Self {
        self.vars.push((name.into(), value.as_ref().to_str().unwrap().into()));
        self
    }

    pub fn fixture(self, name: &str) -> Self {
        self.sh(&format!("cp -R '{REPOSITORY}/fixtures/{name}/.' . && if [ -f Cargo.toml.in ]; then mv Cargo.toml.in Cargo.toml; fi"));
        self
    }

    /// A healthy, fully covered Python package.
    pub fn python(self) -> Self {
        self.write("pyproject.toml", "[project]\nname = \"app\"\nversion = \"1\"\n");
        self.write("src/app/__init__.py", "");
        self.write("src/app/core.py", "def add(a: int, b: int) -> int:\n    return a + b\n");
        self.write(
            "tests/test_core.py",
            "from app.core import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n",
        );
        self
    }

    /// A healthy, fully covered crate.
    pub fn rust(self) -> Self {
        self.write(
            "Cargo.toml",
            "[package]\nname = \"app\"\nversion = \"1.0.0\"\nedition = \"2021\"\n\n[workspace]\n",
        );
        self.write("src/lib.rs", "pub fn add(a: u32, b: u32) -> u32 {\n    a + b\n}\n");
        self.write(
            "tests/sums.rs",
            "#[test]\nfn adds() {\n    assert_eq!(app::add(1, 2), 3);\n}\n",
        );
        self
    }

    /// A healthy, fully covered JavaScript package that `runner` tests.
    pub fn javascript(self, runner: &str) -> Self {
        let script = if runner == "node" { "node --test" } else { runner };
        self.write(
            "package.json",
            format!(r#"{{"name": "app", "scripts": {{"test": "{script}"}}}}"#),
        );
        self.write("src/core.js", "exports.add = (a, b) => a + b;\n");
        self.write_javascript_test(runner, "test('adds', () => assert.equal(add(1, 2), 3));\n");
        self
    }

    /// The body starts on line 2.
    pub fn write_javascript_test(&self, runner: &str, body: &str) {
        let start = match runner {
            "vitest" => {
                "import {test, describe, expect} from 'vitest'; import assert from 'node:assert'; import {add} from '../src/core.js';"
            }
            "jest" => "const assert = require('node:assert'), {add} = require('../src/core.js');",
            _ => {
                "const {test, describe} = require('node:test'), assert = require('node:assert'), {add} = require('../src/core.js');"
            }
        };
        self.write(
            if runner == "vitest" { "test/core.test.mjs" } else { "test/core.test.js" },
            format!("{start}\n{body}"),
        );
    }

    /// A healthy, fully covered Go module.
    pub fn go(self) -> Self {
        self.write("go.mod", "module example.com/app\n\ngo 1.22\n");
        self.write("core/core.go", "package core\n\nfunc Add(a, b int) int {\n\treturn a + b\n}\n");
        let test = "func TestAdd(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fatal(\"wrong sum\")\n\t}\n}\n";
        self.write("core/core_test.go", format!("package core\n\nimport \"testing\"\n\n{test}"));
        self
    }

    /// A project whose one gate passes once the file `done` exists.
    pub fn gated_by_a_file(self) -> Self {
        let gates = "ralph:\n  loop:\n    completion: {zero_errors: false, tests_pass: false}\n  commands: {done: test -f done}\n";
        self.write("ralph.yaml", gates);
        self
    }

    /// As a user who has run `check` here before.
    pub fn trusted(self) -> Self {
        self.run("check --only completion --completion true").exits(0);
        self
    }

    pub fn git_hook(&self, name: &str, script: &str) {
        self.program("git-hook", script);
        self.sh(&format!("mv ../bin/git-hook .git/hooks/{name}"));
    }

    pub fn committed(self) -> Self {
        self.write(".gitignore", "target/\nCargo.lock\nnode_modules\n.venv\n");
        self.sh("git init -q -b main && git add -A && git commit -qm start");
        self
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let file = self.root.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }

    pub fn append(&self, path: &str, text: &str) {
        self.write(path, fs::read_to_string(self.root.join(path)).unwrap_or_default() + text);
    }

    #[track_caller]
    pub fn replace(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{path} does not hold {old:?}:\n{text}");
        self.write(path, text.replacen(old, new, 1));
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn has(&self, path: &str) -> bool {
        self.root.join(path).exists()
    }

    pub fn state(&self) -> Value {
        serde_json::from_str(&self.read(STATE_FILE)).unwrap()
    }

    /// Puts a shell script on `PATH`.
    pub fn program(&self, name: &str, script: &str) {
        let file = self.outside.join("bin").join(name);
        _ = fs::remove_file(&file);
        // Written by another process: one that this process holds open could not be run.
        let mut writer = Command::new("/bin/sh");
        writer
            .args(["-c", "printf '#!/bin/sh\\n%s\\n' \"$1\" > \"$0\""])
            .arg(&file)
            .arg(script)
            .status()
            .unwrap();
        fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let toolchain = Path::new(env!("CARGO")).parent().unwrap();
        let mut command = Command::new(program);
        command
            .current_dir(&self.root)
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command.env(
            "PATH",
            format!("{}/bin:{}:/usr/bin:/bin", self.outside.display(), toolchain.display()),
        );
        command
            .env("HOME", self.outside.join("home"))
            .env("TMPDIR", self.outside.join("tmp"))
            .env("LANG", "C.UTF-8");
        // Go would otherwise build its standard library again for each test.
        command
            .env("GOCACHE", tools().join("go-cache"))
            .env("GOPLSCACHE", tools().join("gopls-cache"));
        command.env("GOPROXY", "off").env("GOTOOLCHAIN", "local");
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "test")
                .env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
        }
        command.envs(self.vars.iter().cloned());
        command
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.try_sh(script).exits(0).stdout
    }

    pub fn try_sh(&self, script: &str) -> Outcome {
        Outcome::of(self.command("/bin/sh").args(["-c", script]).spawn().unwrap())
    }

    pub fn spawn(&self, line: &str) -> Child {
        self.command(BINARY).args(shlex::split(line).unwrap()).spawn().unwrap()
    }

    pub fn run(&self, line: &str) -> Outcome {
        self.feed(line, "")
    }

    pub fn feed(&self, line: &str, input: impl AsRef<[u8]>) -> Outcome {
        let mut child = self.spawn(line);
        _ = child.stdin.take().unwrap().write_all(input.as_ref());
        Outcome::of(child)
    }

    /// Whether the process whose id is in this file still runs.
    pub fn is_running(&self, pid_file: &str) -> bool {
        let pid = self.read(pid_file);
        moai_loop::sys::process_table::read(pid.trim().parse().unwrap()).is_some()
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        _ = self.command(BINARY).args(["daemon", "stop"]).output();
    }
}

fn skip(program: &str) {
    assert!(std::env::var("CI").as_deref() != Ok("true"), "{program} is not installed");
    list_as_skipped(&format!("needs {program}"));
}

fn list_as_skipped(why: &str) {
    let note = format!("{}: {why}", std::thread::current().name().unwrap_or("a test"));
    eprintln!("skipped {note}");
    if let Ok(mut list) = fs::File::options().append(true).open(tools().join("skipped")) {
        _ = list.write_all(format!("{note}\n").as_bytes());
    }
}
