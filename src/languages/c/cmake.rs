//! CMake and ctest.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use super::presets::{self, Preset};
use super::system::{BuildSystem, ProgramRun, is_test_option};
use crate::formats::junit;
use crate::languages::Target;
use crate::languages::build_folder::BuildFolder;
use crate::languages::reports::read_report;
use crate::model::{Hash, Measured, Role, Unavailable};
use crate::sys::cores;
use crate::sys::fs::{self, Scratch};
use crate::sys::process::{Command, Output};
use crate::text::{self, regex};

/// A build file may replace the compiler's flags, and cannot take these away.
const COVERAGE_OPTIONS: &str = "add_compile_options(--coverage)\nadd_link_options(--coverage)\n";

/// The note with a digest of the settings that `CMakeCache.txt` was made from.
const CACHED_SETTINGS: &str = "cached-settings";

/// Where CMake describes its targets, if it finds a query there.
const FILE_API: &str = ".cmake/api/v1";

pub struct CMake;

#[async_trait(?Send)]
impl BuildSystem for CMake {
    fn name(&self) -> &'static str {
        "cmake"
    }

    fn test_runner(&self) -> &'static str {
        "ctest"
    }

    fn manifest(&self) -> &'static str {
        "CMakeLists.txt"
    }

    fn fixed_settings(&self, target: Target) -> Hash {
        Hash::of_parts(preset_files(target))
    }

    fn configure(
        &self,
        target: Target,
        folder: &BuildFolder,
        with_coverage: bool,
    ) -> io::Result<Command> {
        let dir = &folder.dir;
        // The cache would keep an option's old value after its default has been changed.
        let settings = target.tree.digests.config;
        if folder.read_note(CACHED_SETTINGS) != Some(settings) {
            fs::if_present(fs_err::remove_file(dir.join("CMakeCache.txt")))?;
            folder.write_note(CACHED_SETTINGS, &settings)?;
        }
        // ctest would find the program of a target that has gone. The others are only linked again.
        for program in programs(dir) {
            let files = program["artifacts"].as_array().into_iter().flatten();
            for file in files.filter_map(|file| file["path"].as_str()).map(|path| dir.join(path)) {
                if file.starts_with(dir) {
                    fs::if_present(fs_err::remove_file(file))?;
                }
            }
        }
        // A list of tests stays behind when its folder no longer has any.
        for file in fs::glob(dir, "**/CTestTestfile.cmake") {
            fs_err::remove_file(file)?;
        }
        fs::write_atomic(&dir.join(FILE_API).join("query/codemodel-v2"), b"")?;

        let preset = preset(target);
        let mut options = test_options(target);
        options.retain(|name| preset.as_ref().is_none_or(|preset| !preset.options.contains(name)));
        let mut command = target
            .command("cmake")
            .args(["-S", target.dir().as_str(), "-B", dir.as_str()])
            .arg("-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
            .args(options.iter().map(|name| format!("-D{name}=ON")));
        if let Some(preset) = &preset {
            command = command.arg(format!("--preset={}", preset.name));
        }
        if target.command("make").find().is_none()
            && preset.is_none_or(|preset| !preset.has_generator)
        {
            command = command.args(["-G", "Ninja"]);
        }
        if with_coverage {
            let file = folder.provide("coverage.cmake", COVERAGE_OPTIONS)?;
            command = command.arg(format!("-DCMAKE_PROJECT_INCLUDE={file}"));
        }
        Ok(command)
    }

    fn compile(&self, target: Target, dir: &Utf8Path) -> Command {
        let command = target
            .command("cmake")
            .args(["--build", dir.as_str(), "--parallel", &cores().to_string(), "--target", "all"])
            .args(test_programs(target, dir));
        if dir.join("build.ninja").exists() {
            return command.args(["--", "-k", "0"]);
        }
        // macOS has a make that is too old to keep each compiler's lines together.
        let together = if cfg!(target_os = "macos") { None } else { Some("--output-sync") };
        command.args(["--", "-k"]).args(together)
    }

    async fn test(
        &self,
        target: Target<'_>,
        dir: &Utf8Path,
        only: &[&str],
    ) -> Measured<(Vec<ProgramRun>, Output)> {
        let mut ctest = target.command("ctest").args(["--test-dir", dir.as_str()]);
        if let Some(preset) = preset(target) {
            ctest = ctest.args(&preset.test_filter);
            for (name, value) in &preset.test_variables {
                let value = value.replace("${sourceDir}", target.dir().as_str());
                if !value.contains('$') {
                    ctest = ctest.var(name, value);
                }
            }
        }
        if !only.is_empty() {
            ctest = ctest.args(["-R", &pattern_for(only)]);
        }
        let listed = ctest.clone().arg("--show-only=json-v1").run().await?;
        let listing: Value = serde_json::from_str(&listed.stdout).map_err(|_| {
            Unavailable::new("ctest cannot list the tests", "Repair what it says.")
                .with_output(&listed.printed())
        })?;
        let declared = listing["tests"].as_array().map_or(&[][..], Vec::as_slice);
        if declared.is_empty() {
            return Ok((Vec::new(), listed));
        }

        let scratch = Scratch::new()?;
        let report = scratch.join("tests.xml");
        if target.tool_settings.parallel_tests {
            ctest = ctest.args(["--parallel", &cores().to_string()]);
        }
        let output = ctest.args(["--output-junit", report.as_str()]).stream(|_| {}).await?;
        let mut cases = Vec::new();
        read_report("ctest", &report, |input| junit::read(input, |case| cases.push(case)))?;
        // The report has only the start of each test's output.
        let log = std::fs::read(dir.join("Testing/Temporary/LastTest.log")).unwrap_or_default();
        let mut outputs = outputs_in_log(&text::decode(&log));
        let mut runs = Vec::new();
        for case in cases {
            let declaration = declared.iter().find(|test| test["name"] == *case.name);
            runs.push(ProgramRun {
                output: outputs.remove(&case.name).unwrap_or(case.stdout.0),
                name: case.name,
                status: case.status,
                reason: case.message,
                ..describe(target, &listing, declaration.unwrap_or(&Value::Null))
            });
        }
        Ok((runs, output))
    }

    fn rerun(&self, dir: &Utf8Path, test: Option<&str>) -> String {
        let dir = text::shell_word(dir.as_str());
        let filter = test.map(|name| format!(" -R {}", text::shell_word(&pattern_for(&[name]))));
        format!(
            "cmake --build {dir} && ctest --test-dir {dir} --output-on-failure{}",
            filter.unwrap_or_default()
        )
    }
}

fn preset_files(target: Target) -> [String; 2] {
    ["CMakeUserPresets.json", "CMakePresets.json"].map(|name| target.read(name))
}

fn preset(target: Target) -> Option<Preset> {
    presets::choose(&preset_files(target))
}

/// The options of the package's own build file that turn its tests on.
fn test_options(target: Target) -> BTreeSet<String> {
    let manifest = target.read("CMakeLists.txt");
    let options = regex!(r"(?im)^\s*\w*option\s*\(\s*(\w+)").captures_iter(&manifest);
    let mut names: BTreeSet<String> = options.map(|option| option[1].to_owned()).collect();
    names.retain(|name| is_test_option(name));
    if manifest.contains("BUILD_TESTING") {
        names.insert("BUILD_TESTING".into());
    }
    names
}

/// The programs that ctest starts and that `all` may leave out, as it does where `make check` is the habit.
fn test_programs(target: Target, dir: &Utf8Path) -> Vec<String> {
    let build_files =
        target.tree.under(&target.package.dir).filter(|(_, role)| *role == Role::Config);
    let texts = fs::texts(&target.tree.root, build_files.map(|(path, _)| path));
    if texts.values().all(|text| !text.contains("EXCLUDE_FROM_ALL")) {
        return Vec::new();
    }
    let mut commands = String::new();
    for file in fs::glob(dir, "**/CTestTestfile.cmake") {
        commands += &fs::read_text(&file).unwrap_or_default();
    }
    let mut names = Vec::new();
    for described in programs(dir) {
        let (Some(name), Some(program)) =
            (described["name"].as_str(), described["nameOnDisk"].as_str())
        else {
            continue;
        };
        // A program whose cases are discovered has a file of its own, which the list includes.
        let mentions = [format!("/{program}\""), format!("/{name}["), format!("/{name}_include")];
        if mentions.iter().any(|mention| commands.contains(mention)) {
            names.push(name.to_owned());
        }
    }
    names
}

/// What CMake last said of each target that is a program.
fn programs(dir: &Utf8Path) -> Vec<Value> {
    let files = fs::glob(&dir.join(FILE_API), "reply/target-*.json");
    let targets = files
        .iter()
        .filter_map(|file| serde_json::from_str::<Value>(&fs::read_text(file).ok()?).ok());
    targets.filter(|target| target["type"] == "EXECUTABLE").collect()
}

fn pattern_for(names: &[&str]) -> String {
    let escaped = names.iter().map(|name| regex!(r"[\\^$.|?*+()\[\]]").replace_all(name, r"\$0"));
    format!("^({})$", Vec::from_iter(escaped).join("|"))
}

fn outputs_in_log(log: &str) -> BTreeMap<String, String> {
    let section = regex!(r"(?ms)^\d+/\d+ Test: ([^\n]*)\n.*?^Output:\n-+\n(.*?)<end of output>");
    section.captures_iter(log).map(|found| (found[1].to_owned(), found[2].to_owned())).collect()
}

/// What ctest's listing says about a test.
fn describe(target: Target, listing: &Value, test: &Value) -> ProgramRun {
    let graph = &listing["backtraceGraph"];
    let index = |value: &Value| value.as_u64().map(|index| index as usize);
    let place = || {
        let node = &graph["nodes"][index(&test["backtrace"])?];
        let file: Utf8PathBuf = target.dir().join(graph["files"][index(&node["file"])?].as_str()?);
        Some((file, index(&node["line"])? as u32))
    };
    let mut properties = test["properties"].as_array().into_iter().flatten();
    ProgramRun {
        command: serde_json::from_value(test["command"].clone()).unwrap_or_default(),
        has_own_rule: properties.any(|property| {
            property["name"] == "WILL_FAIL" || property["name"] == "PASS_REGULAR_EXPRESSION"
        }),
        place: place(),
        ..ProgramRun::default()
    }
}
